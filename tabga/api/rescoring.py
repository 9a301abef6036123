"""Scores stored individuals again before a resume, which catches changes that no fingerprint can."""

import numpy as np

from tabga.errors import log
from tabga.history.resume import Changed, Saved, change_error
from tabga.scoring.calls.reach import Value
from tabga.scoring.scorer import Scorer
from tabga.table import Floats, Mask, Table

QUICK = 1.0
"""An evaluation that takes no more seconds than this is repeated freely."""
DRIFT, BATCH_DRIFT = 1e-12, 1e-6
"""The share by which a result may differ on another CPU, and that of a batch function in a batch of another size."""
REPEATS, DEVIATIONS = 6, 4
"""How often a random model scores each sample again, and how many standard deviations off a stored result is far."""
SLOW_SAMPLES = 2
EXACT_VALUES = "values of "
"""Before a variable's name, a column of samples."""


def refuse_stale(scorer: Scorer, saved: Saved, samples: Table, changed: dict[str, Value], workers: int) -> None:
    """`samples` are stored evaluations, the best first. `changed` has the functions' values that differ."""
    measures, doubts = scorer.problem.measures.values(), list(changed)
    if not samples.height:
        return
    if any(measure.told for measure in measures):
        if doubts:
            raise change_error(saved, doubts)
        return
    is_quick = saved.pace * workers <= QUICK
    # Text is as likely to be a scratch folder or a server's address, so it gets the benefit of a test.
    data = [
        name for name in doubts if name in saved.options["fingerprint"] and not isinstance(changed[name].content, str)
    ]
    if data and not is_quick:
        raise change_error(saved, data)
    is_unchecked = saved.is_format_1 and any(callable(measure.python) for measure in measures)
    if doubts or (is_quick and is_unchecked):
        rescore(scorer, saved, samples, samples.height, doubts)
    elif is_quick or is_unchecked:
        rescore(scorer, saved, samples, 1, doubts)
    elif has_unknown_data(scorer):
        log.warning(
            "The best candidate is scored again, in case the model's data has changed. "
            'To save this call, give the measure its data, as in files = ["loads.csv"], or files = [] if it has none.'
        )
        rescore(scorer, saved, samples, 1, doubts)


def has_unknown_data(scorer: Scorer) -> bool:
    return any(measure.sql is None and measure.files is None for measure in scorer.problem.measures.values())


def again(scorer: Scorer, samples: Table) -> Table:
    """Other bounds round a real otherwise, so a sample may bring the values that it had."""
    decoded = scorer.problem.space.decode(samples["genome"])
    values = {name: samples.get(EXACT_VALUES + name, each) for name, each in decoded.items()}
    return scorer.finish(scorer.begin_values(values, samples.height, samples["ticket"]))


def rescore(scorer: Scorer, saved: Saved, samples: Table, count: int, doubts: list[str]) -> None:
    """Score that many of the samples again, and refuse if one comes out otherwise."""
    drift = BATCH_DRIFT if any(measure.batch for measure in scorer.problem.measures.values()) else DRIFT
    names, before = figures(scorer, samples)
    floor = drift * np.median(np.abs(np.nan_to_num(before)), axis=0)

    def differing(first: Floats, second: Floats) -> Mask:
        return ~np.isclose(first, second, drift, floor, equal_nan=True)

    tried = samples.take(np.arange(count))
    results = again(scorer, tried)
    after = figures(scorer, results)[1]
    if not len(changes := np.argwhere(differing(before[:count], after))):
        return
    row, column = changes[0]
    subject = f"individual {samples['individual_id'][row]} of run {saved.first_run + samples['run'][row]}"
    if error := results["error"][row]:
        message = f"Run {saved.first_run} cannot be resumed yet: {subject} fails now. Mend this first: {error}"
        raise Changed(message, f"a change by which {subject} fails now: {error}")
    if not doubts and differing(after, figures(scorer, again(scorer, tried))[1]).any():
        if not saved.is_noisy:
            log.warning(f"The result of {subject} differs each time, so the best may be luck. Set noisy = true.")
        if has_unknown_data(scorer):
            refuse_shift(scorer, saved, samples)
        return
    name = names[column]
    evidence = f": the {name} of {subject} was {before[row, column]:.15g}, and is now {after[row, column]:.15g}"
    raise change_error(saved, doubts or ["something that the measures depend on"], evidence)


def refuse_shift(scorer: Scorer, saved: Saved, samples: Table) -> None:
    """A model that draws its own random numbers has changed if most stored results lie far from its new ones."""
    rows = np.arange(samples.height)[0 if saved.pace <= QUICK else -SLOW_SAMPLES :]
    names, before = figures(scorer, samples)
    after = np.stack([figures(scorer, again(scorer, samples.take(rows)))[1] for _ in range(REPEATS)])
    means, spreads = after.mean(axis=0), after.std(axis=0, ddof=1)
    is_far = ~np.isclose(before[rows], means, BATCH_DRIFT, DEVIATIONS * spreads) & np.isfinite(before[rows] + means)
    for column in np.flatnonzero(is_far.sum(axis=0) > max(1, len(rows) / 2)):
        row = is_far[:, column].argmax()
        evidence = (
            f": a candidate's {names[column]} was {before[rows][row, column]:.4g}, and is now "
            f"{means[row, column]:.4g} ± {spreads[row, column]:.2g}. If that is only noise, give the measure files = []"
        )
        raise change_error(saved, ["something that the measures depend on"], evidence)


def figures(scorer: Scorer, results: Table) -> tuple[list[str], Floats]:
    """The names and the columns of what must stay the same. An output may be a duration, so it is not among them."""
    problem, columns = scorer.problem, {"fitness": results["fitness"]}
    called = {name for name, measure in problem.measures.items() if measure.sql is None} - problem.outputs.keys()
    for index, (name, part) in enumerate(scorer.columns):
        if part == "value" and name in called:
            columns[name] = results["measures"][:, index]
    if not scorer.unsized:
        columns["feasibility"] = results["violation"] == 0
    return list(columns), np.stack(list(columns.values()), axis=1)
