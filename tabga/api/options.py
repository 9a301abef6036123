"""Resolves the options of a run: the caller's, over the problem's `[search]`, over those of a resumed run."""

import dataclasses
import math
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabga.checks import about, build, check_range, check_type, check_types, plain
from tabga.errors import TabgaError, unknown
from tabga.history.resume import Saved
from tabga.problem.problem import Problem
from tabga.search.engine.settings import DEFAULT_EVALUATIONS, Limits, Settings
from tabga.search.presets import ALGORITHMS, foreign, settings_for

MAX_WORKERS = 1024
MAX_PLANS = 20
IN_FLIGHT_A_WORKER = 2.25
"""Results are used in order, so the others must have work for as long as a slow call takes."""


@dataclasses.dataclass(frozen=True)
class Place:
    """Where a search runs and is stored, which never changes the rows of one that has started."""

    db: str | Path | None = None
    resume: bool = False
    run: int | None = None
    workers: int = 1
    cluster: str | None = None
    known: Any = None
    alternatives: int = 1
    sweep: dict[str, Any] | None = None
    """What a sweep marks its runs with."""

    def __post_init__(self) -> None:
        check_types(self)
        check_range(1, MAX_WORKERS, workers=self.workers)
        check_range(1, MAX_PLANS, alternatives=self.alternatives)
        if self.run is not None and not self.resume:
            raise TabgaError("run names the run to resume. Add resume, or use from_run to start from its best.")


KEYS = {field.name: kind for kind in (Settings, Limits, Place) for field in dataclasses.fields(kind)}
SEEDED = "A function that takes seed is noisy unless it says noisy = false."
OWN_RULES = ("selection", "elitism")


class Options:
    def __init__(self, problem: Problem, given: Mapping[str, Any]) -> None:
        self.given = clean(given, Path())
        self.written = written(problem, self.given.get("algorithm"))
        if "algorithm" in self.given:  # The file's parts were written for the file's algorithm.
            self.written = {k: v for k, v in self.written.items() if k not in foreign(self.given["algorithm"])}
        self.place = build(Place, part(self.written | self.given, Place))
        self.written.pop("known", None)  # It may be a frame, and the run has its rows.
        default = problem.path.with_suffix(".duckdb") if problem.path else f"{problem.name}.duckdb"
        self.db = Path(self.place.db or default).resolve()
        self.problem = problem
        self.limits_calls = False
        """Whether `in_flight` was asked for. The default one leaves no worker out that joins later."""

    def resolve(self, saved: Saved | None, is_noisy: bool = False, slots: int = 1) -> tuple[Settings, Limits]:
        """`slots` is over how many workers the candidates are spread."""
        is_noisy = is_noisy or self.problem.is_noisy
        settings, limits = self.resumed(saved) if saved else self.fresh(is_noisy)
        self.limits_calls = bool(saved.options.get("limits_calls")) if saved else settings.in_flight is not None
        if slots > 1 and settings.in_flight is None and settings.algorithm == "auto":
            settings = dataclasses.replace(settings, in_flight=math.ceil(IN_FLIGHT_A_WORKER * slots / settings.runs))
        if self.problem.is_trade_off and limits.target is not None:
            raise TabgaError("A trade-off has no one fitness for target to apply to. Use evaluations or stall.")
        if self.problem.is_trade_off and is_noisy:
            raise TabgaError(
                f"noisy needs one objective. Average several readings inside the measure instead. {SEEDED}"
            )
        return settings, limits

    def fresh(self, is_noisy: bool) -> tuple[Settings, Limits]:
        options = {"seed": secrets.randbelow(2**31), **self.written, **self.given}
        if is_noisy and options.setdefault("cache", False):
            raise TabgaError(
                f"A noisy measure must be sampled again, which the cache would prevent. Leave cache out. {SEEDED}"
            )
        settings = settings_for(part(options, Settings), own_rules(options))
        if "elites" in self.given and settings.elitism in ("none", "full"):
            raise TabgaError(f"elites does nothing under the elitism {settings.elitism}. Add --elitism partial.")
        if (idle := self.given.keys() & {"migrants", "migration_interval"}) and "islands" not in options:
            raise TabgaError(f"{min(idle)} does nothing without islands. Add --islands N.")
        limits = build(Limits, part(options, Limits))
        if self.problem.is_solver_model and "target" in self.written.keys() - self.given.keys() and not limits.has_end:
            limits = dataclasses.replace(limits, evaluations=DEFAULT_EVALUATIONS)  # "Value of" is often out of reach.
        return settings, limits

    def resumed(self, saved: Saved) -> tuple[Settings, Limits]:
        settings = build(Settings, part(saved.options, Settings))
        self.written, before = written(self.problem, settings.algorithm), saved.options.get("written", {})
        self.written.pop("known", None)
        edited = {key: value for key, value in self.written.items() if before.get(key) != value}
        edited = {key: value for key, value in edited.items() if key not in foreign(settings.algorithm)}
        new = edited | self.given
        for key, value in (part(new, Settings) | own_rules(new)).items():
            if value != (old := getattr(settings, key)):
                was = f"the default {key}" if old in (None, "") else f"{key} = {old!r}"
                was = f"another {key} rule" if "\n" in str(old) else was
                raise TabgaError(
                    f"Run {saved.first_run} was started with {was}, and resuming cannot change that. "
                    "Leave the option out, or leave out --resume to start a new run."
                )
        limits = part(saved.options, Limits)
        if part(new, Limits):  # A new limit lifts the ones that the runs have come to.
            limits = {key: value for key, value in limits.items() if key == "target" or key not in saved.stop_reasons}
        return settings, build(Limits, limits | part(new, Limits))

    def record(self, settings: Settings, limits: Limits) -> dict[str, Any]:
        own = {"written": self.written, "limits_calls": self.limits_calls}
        return dataclasses.asdict(settings) | dataclasses.asdict(limits) | own


def written(problem: Problem, algorithm: str | None) -> dict[str, Any]:
    """The problem's `[search]`, and over it the section, such as `[search.sga]`, of the algorithm that runs."""
    with about("[search]"):
        options = clean({key: value for key, value in problem.search.items() if key not in ALGORITHMS}, problem.folder)
    sections = {}
    for name in ALGORITHMS:
        with about(f"[search.{name}]"):
            check_type(name, section := problem.search.get(name, {}), dict)
            sections[name] = clean(section, problem.folder)
    return options | sections.get(str(algorithm or options.get("algorithm", "auto")), {})


def part(options: Mapping[str, Any], kind: type) -> dict[str, Any]:
    return {key: value for key, value in options.items() if KEYS.get(key) is kind}


def clean(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The options that are set, as plain values, with paths that start at the folder."""
    cleaned = {}
    for key, value in options.items():
        if key not in KEYS:
            raise unknown("option", key, KEYS)
        if key == "db" and str(value).lower().startswith(":memory:"):
            raise TabgaError(
                f'db cannot be "{value}": a run is kept in a file. Name one, in a temporary folder if need be.'
            )
        if isinstance(value, str | Path) and (key in ("db", "known") or (key in OWN_RULES and is_sql_file(value))):
            value = str(folder / os.path.expanduser(value))
        elif key == "known" and isinstance(value, Mapping) and isinstance(value.get("file"), str | Path):
            value = {**value, "file": folder / os.path.expanduser(value["file"])}
        elif isinstance(value := plain(value), float) and value.is_integer() and key != "target":
            value = int(value)
        if value is not None:
            cleaned[key] = value
    return cleaned


def is_sql_file(value: object) -> bool:
    return str(value).lower().endswith(".sql")


def own_rules(options: Mapping[str, Any]) -> dict[str, str]:
    """The text of each rule that is given as a file."""
    rules = {}
    for key in OWN_RULES:
        if is_sql_file(path := options.get(key, "")):
            try:
                rules[key] = Path(path).read_text(encoding="utf-8-sig") + "\n"
            except (OSError, ValueError) as error:
                raise TabgaError(f"Cannot read the {key} rule {path}: {getattr(error, 'strerror', error)}.") from None
    return rules
