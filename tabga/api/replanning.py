"""The runs behind `max_changes` and `alternatives`. Each is an ordinary run of the problem with a tally added."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from tabga.api.errands import NO_ERRAND, Errand
from tabga.api.evolution import Evolution, Watch
from tabga.api.options import KEYS, Options, Place
from tabga.api.result import Result
from tabga.api.session import Session
from tabga.api.surveying import decisions, relabellings
from tabga.errors import TabgaError
from tabga.history import resume
from tabga.history.errands import ALTERNATIVE, COUNTING, STEADYING
from tabga.history.founders import earlier_plans
from tabga.history.reader import reading
from tabga.problem.constraints import Constraint
from tabga.problem.distances import distance_from, least_distance
from tabga.problem.problem import Problem
from tabga.problem.tallies import CHANGE_LIMIT, Tally, changes_since, counting, limited, within
from tabga.scoring.scorer import Scorer
from tabga.search.engine.settings import FEWEST, Limits, check_max_changes
from tabga.table import Table

STEADYING_SHARE = 0.25
"""The search for a plan that is as good with fewer changes gets this share of the run's time and evaluations."""
CHANGES_PRICE = 1e-4
"""Where the objective cannot be held, all the changes together cost this share of it."""
OWN_KEYS = {"resume", "run", "runs", "target", "from_run", "max_changes", "alternatives", "known", "sweep"}
"""The options that a run which serves another does not take over."""


class Replanning:
    def __init__(self, problem: Problem, given: Mapping[str, Any]) -> None:
        options = Options(problem, given)
        self.problem, self.db, self.given, self.written = problem, options.db, options.given, options.written
        self.saved = saved_search(options)
        self.asked = dict(self.saved.options.get("asked", {}) if self.saved else {}) | options.given
        settled = self.saved.options if self.saved else options.written | options.given
        self.limit, self.count = settled.get("max_changes"), (options.written | self.asked).get("alternatives", 1)
        check_max_changes(self.limit)
        self.refuse_unfit()
        self.changes = Tally("") if self.limit is None else self.tally(settled.get("from_run"))

    def refuse_unfit(self) -> None:
        if self.count > 1 and self.problem.is_trade_off:
            raise TabgaError("A trade-off's front is its alternatives. Leave the option out, and use best --top.")
        if (self.limit == FEWEST or self.count > 1) and any(each.told for each in self.problem.measures.values()):
            option = "alternatives" if self.count > 1 else f"max_changes = {FEWEST}"
            raise TabgaError(f"{option} takes several runs, and a told measure is told to one. Leave it out.")
        if self.limit is not None and CHANGE_LIMIT in map(str.lower, [*self.problem.measures, *self.problem.variables]):
            raise TabgaError(f"The option adds a constraint named {CHANGE_LIMIT}. Rename the problem's own.")

    def tally(self, run_id: int | None) -> Tally:
        if run_id is None and not self.problem.space.has_start:
            raise TabgaError("max_changes needs a plan to count from. Give the variables a start, or add --from-run.")
        if run_id is None:
            return changes_since(self.problem, {block.name: block.start_plan for block in self.problem.space.blocks})
        with reading(self.db) as history:
            run = history.run(run_id)
            if run["best_individual_id"] is None:
                raise TabgaError(f"Run {run_id} has no answer to count changes from. Name another run.")
            (plan,) = earlier_plans(history, run, self.problem, [run["best_individual_id"]])
        return changes_since(self.problem, plan)

    def errand(self, purpose: str | None = None, **keys: Any) -> Errand:
        if self.limit is None and self.count == 1:
            return NO_ERRAND
        kept = {key: value for key, value in self.asked.items() if KEYS[key] is not Place or key == "alternatives"}
        return Errand(purpose, asked=kept, **keys)

    # The run that the caller asked for.

    def open(self) -> Session:
        """Or else, for the fewest changes, the run that counts them, which comes first."""
        notes = self.saved.options.get("notes", {}) if self.saved else {}
        if self.limit == FEWEST and "fewest" not in notes:
            given = {key: value for key, value in self.given.items() if key not in ("target", "runs", "known")}
            given |= {} if self.saved else {"target": self.changes.least, "runs": 1}
            problem = counting(self.problem, self.changes, self.problem.constraints)
            problem.search = {key: value for key, value in problem.search.items() if key != "known"}
            return Session(problem, given, self.errand(COUNTING))
        limit = notes.get("fewest", self.limit)
        errand = self.errand(notes=notes, is_hopeless=limit is not None and limit < self.changes.least)
        problem = self.problem if limit is None else within(self.problem, self.changes, limit, "is_least" in notes)
        return Session(problem, self.given, errand)

    def after_counting(self, session: Session) -> Session | None:
        """The search for the best of the plans with that many changes."""
        leader = session.leader()
        if session.errand.purpose != COUNTING or leader["violation"][0] or session.was_called_off:
            return None
        notes = {"fewest": round(-leader["score"][0]), "counted_in": Result(self.db, session.search).run_id}
        given = self.asked | {"seed": session.settings.seed, "resume": False, "run": None}
        notes |= {"is_least": True} if session.loop.stops.reasons[0] in ("optimal", "target") else {}
        problem = within(self.problem, self.changes, notes["fewest"], "is_least" in notes)
        return Session(problem, given, self.errand(seeds=leader["genome"], notes=notes))

    # The runs that serve it.

    def follow(self, session: Session, watch: Watch | None) -> None:
        """The session has stopped and is still open."""
        if session.errand is NO_ERRAND or session.errand.purpose or session.was_called_off:
            return
        session.loop.algorithm.release()
        leader = session.leader()
        if isinstance(self.limit, int) and leader["individual_id"][0]:
            (self.count_needed if leader["violation"][0] else self.steady)(session, watch)
        if self.count > 1 and not session.leader()["violation"][0]:
            self.find_alternatives(session, watch)

    def count_needed(self, session: Session, watch: Watch | None) -> None:
        problem = counting(self.problem, self.changes, self.problem.constraints)
        with self.serving(session, problem, COUNTING, watch, target=self.changes.least) as helper:
            found = helper.leader()
        if not found["violation"][0] and -found["score"][0] <= self.limit:  # The run only failed to find it.
            session.offer(found["genome"])

    def steady(self, session: Session, watch: Watch | None) -> None:
        """Look for a plan as good as the answer with fewer changes, unless the objective must be paid for."""
        problem, leader = session.problem, session.leader()
        if problem.is_trade_off or not all(measure.sql for measure in problem.objectives.values()):
            return
        if (made := changes_in(session, leader)) == self.changes.least:
            return
        limits: dict[str, Any] = shortened(session.limits)
        fitness = float(leader["score"][0] * problem.signs["fitness"])
        if problem.wishes:
            price = CHANGES_PRICE * (abs(fitness) or 1) / made
            problem = limited(problem, "changes_made", self.changes, max=0, penalty=price)
        else:
            bound = {"min" if problem.signs["fitness"] > 0 else "max": fitness}
            held = Constraint.of({"sql": problem.objectives["fitness"].sql, **bound})
            problem = counting(problem, self.changes, problem.constraints | {"as_good_as_the_answer": held})
            limits["target"] = self.changes.least
        with self.serving(session, problem, STEADYING, watch, **limits) as helper:
            found = helper.leader()
        if not found["violation"][0] and changes_in(session, found) < made:
            session.offer(found["genome"])

    def find_alternatives(self, session: Session, watch: Watch | None) -> None:
        """Each is the best plan that is far enough from all those before it."""
        problem = session.problem
        with closing(Scorer(self.problem)) as scorer:
            answer = plan = decisions(scorer, session.leader()["genome"])
            distance = least_distance(answer)
            for place in range(2, self.count + 1):
                name = f"distance_from_plan_{place - 1}"
                problem = limited(problem, name, distance_from(plan, name), min=distance)
                notes = {"plan": place, "distance": distance}
                with self.serving(session, problem, ALTERNATIVE, watch, notes) as helper:
                    if helper.leader()["violation"][0] or helper.was_called_off:
                        return
                    for genome in relabellings(answer, problem.space, helper.leader()["genome"]):
                        helper.offer(genome)
                    if place < self.count:
                        plan = decisions(scorer, helper.leader()["genome"])

    @contextmanager
    def serving(
        self,
        session: Session,
        problem: Problem,
        purpose: str,
        watch: Watch | None,
        notes: Mapping[str, Any] | None = None,
        **limits: Any,
    ) -> Iterator[Session]:
        """Make a run for the session's best one, or go on with it if it was begun before. It is open meanwhile."""
        session.interrupts.heed()
        session.writer.sync(always=True)
        run_id = Result(self.db, session.search).run_id
        notes = {"answer": int(session.leader()["individual_id"][0]), **(notes or {})}
        problem.name = f"{self.problem.name}: {purpose} {notes.get('plan', '')}".strip()
        problem.search = {key: value for key, value in self.written.items() if key not in OWN_KEYS}
        given = {key: value for key, value in self.asked.items() if key not in OWN_KEYS}
        given |= dataclasses.asdict(session.limits) | {"target": None} | limits
        given |= {"db": self.db, "from_run": run_id, "seed": session.settings.seed, "ignore_start": True}
        with reading(self.db) as history:
            begun = resume.find_errand(history, run_id, problem, notes)
        given |= {"resume": True, "run": begun} if begun else {}
        helper = Session(problem, given, Errand(purpose, run_id, session.leader()["genome"], notes, asked={}))
        with helper.sitting():
            Evolution(helper).run(watch)
            helper.loop.algorithm.release()
            yield helper


def saved_search(options: Options) -> resume.Saved | None:
    """The one that `resume` goes on with."""
    if not (options.place.resume and options.db.is_file()):
        return None
    with reading(options.db) as history:
        if options.place.run and (served := history.run(options.place.run)["serves"]):
            raise TabgaError(f"Run {options.place.run} serves run {served}. Resume that one, with --run {served}.")
        return resume.find_search(history, {"name": options.problem.name, "schema": ""}, options.place.run)


def changes_in(session: Session, candidate: Table) -> int:
    values = session.problem.space.decode(candidate["genome"])
    return int(session.scorer.queries.read(values, 1)[CHANGE_LIMIT].values[0])


def shortened(limits: Limits) -> dict[str, Any]:
    counts = {key: getattr(limits, key) for key in ("evaluations", "generations")}
    counts = {key: count and math.ceil(count * STEADYING_SHARE) for key, count in counts.items()}
    return counts | {"time": limits.time and limits.time * STEADYING_SHARE}
