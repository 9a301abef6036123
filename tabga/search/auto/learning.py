"""`auto` with a model that is learned from probes, where measures that were not read prove to be linear.

Probing is evidence and not proof. So the model's bound only tells the lanes when to rest, and is never reported.
"""

from functools import cached_property, partial

import numpy as np

from tabga.model import solving
from tabga.model.encoding import Encoding
from tabga.model.graph import Graph
from tabga.model.learning import COST, RULE, WISH
from tabga.model.model import Model
from tabga.model.reader import Reader, has_model
from tabga.problem.problem import Problem
from tabga.scoring.queries import Queries
from tabga.search.auto import Auto, by_group
from tabga.search.auto.jobs import IDLE
from tabga.search.auto.memetic import MemeticAuto
from tabga.search.auto.prober import ABANDONED, LEARNED, WEIGHING, Prober
from tabga.search.auto.workshop import Workshop
from tabga.search.engine.algorithm import Context, proposals
from tabga.table import Ints, Mask, Table, aligned, concat
from tabga.variables.space import Codes

UNSOLVED = -1

HEAD_START = 3
"""The nominal seconds for which the lanes work alone, since an evaluation may cost much more than a query does."""
CONFIRMATIONS = 100
"""Once the model is solved, a run with no stop rule ends if so many further evaluations agree with it."""
HAIR = 1e-7
WORKBOOK_SECONDS, PATIENCE_A_CELL = 60, 200
"""A workbook gets at least that many nominal seconds of recalculation, and this many evaluations for each cell."""


class LearningAuto(MemeticAuto):
    state = (*MemeticAuto.state, "probers", "linear_columns", "wish_columns", "solved_at", "conflicts")

    def __init__(self, context: Context, problem: Problem, queries: Queries) -> None:
        self.has_queries = has_model(problem, queries)
        super().__init__(context, problem, queries, self.has_queries)
        self.origins = (*self.origins, "linear-probe")
        self.probers = [Prober(portfolio.setup, lambda: self.encoding) for portfolio in self.portfolios]
        self.linear_columns = [np.zeros(0, bool) for _ in self.probers]
        """Which of a prober's columns its lanes' model has; empty until it is learned. One may since have bent."""
        self.solved_at = np.full(context.groups, UNSOLVED)
        """The run's evaluations when the lanes had solved that model."""
        self.conflicts = np.zeros(context.groups, bool)
        """Whether that showed it to have no feasible answer."""
        self.wish_columns = 0
        self.learned: dict[tuple[bytes, ...], Workshop] = {}
        if problem.workbook:
            by_time, by_size = WORKBOOK_SECONDS / problem.workbook.seconds, PATIENCE_A_CELL * len(self.space.levels)
            self.conclusions.patience = max(by_time, by_size)

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(Graph(), self.space)

    @cached_property
    def unread(self) -> list[str]:
        if not self.has_queries:
            return self.names
        super().workshop(0)
        assert self.reader
        return list(self.reader.obstacles)

    def columns_of(self, count: int) -> tuple[Mask, Ints]:
        """Whether each column is an unread measure's, and its role. Among rows and wishes, the queries' come first."""
        roles = np.repeat([COST, RULE, WISH], [1, count - 1 - self.wish_columns, self.wish_columns])
        owners: dict[int, list[str]] = {COST: list(self.problem.objectives), RULE: [], WISH: []}
        for name, height in self.queries.heights.items():
            constraint = self.problem.constraints[name]
            owners[WISH if constraint.is_wish else RULE] += [name] * height.width * sum(constraint.sides)
        is_unread = np.ones(count, bool)
        for role, names in owners.items():
            is_unread[np.flatnonzero(roles == role)[: len(names)]] = np.isin(names, self.unread)
        return is_unread, roles

    def is_learned(self, group: int) -> bool:
        return len(self.linear_columns[group]) > 0

    def is_probing(self, group: int) -> bool:
        return self.probers[group].is_due and self.lanes[group].turn == IDLE and bool(self.unread)

    def probing(self, group: int) -> str | None:
        if self.solved_at[group] != UNSOLVED:
            return "conflict" if self.conflicts[group] else "solved"
        if self.is_learned(group) and self.linear_columns[group].all():
            return "linear"
        return "unfinished" if self.probers[group].phase == WEIGHING else None

    # The model.

    def workshop(self, group: int) -> Workshop | None:
        """Each learned model has a graph of its own, so that it does not depend on what other groups have learned."""
        if not self.is_learned(group):
            return super().workshop(group) if self.has_queries else None
        prober, dropped, is_linear = self.probers[group], self.dropped[group], self.linear_columns[group]
        if (key := (prober.fit.digest, is_linear.tobytes(), dropped.tobytes())) not in self.learned:
            reader = Reader(self.problem, self.queries)
            encoding = reader.encoding if self.has_queries else Encoding(reader.graph, self.space)
            kept = {name: each for name, each in reader.sketches.items() if not dropped[self.names.index(name)]}
            learned = prober.fit.nodes(encoding, self.whole_measures(group), prober.roles, is_linear)
            self.learned[key] = Workshop(Model(self.problem, encoding, kept, learned))
        return self.learned[key]

    def whole_measures(self, group: int) -> list[str]:
        """Those that were learned in full. The constraints count as one."""
        is_linear, is_slack = self.linear_columns[group], self.probers[group].is_slack
        return [name for name in self.unread if is_linear[is_slack == (name in self.problem.constraints)].all()]

    def mender(self, group: int) -> Workshop | None:
        """A model that is learned in full leaves nothing to repair. Until then only a slow objective is spared."""
        is_whole = self.probers[group].phase != ABANDONED and self.linear_columns[group].all()
        is_quick = any(each.cell for each in self.problem.objectives.values())
        return None if is_whole and (is_quick or not self.has_queries) else self.workshop(group)

    def repaired(self, batch: Table) -> Table:
        """Once the model is solved, only the tolerance lets a candidate be a hair better, and less round.

        Such a one is replaced before it is scored, so that no stored row is better than the answer.
        """
        batch = super().repaired(batch)
        for group in np.flatnonzero(self.solved_at != UNSOLVED).tolist():
            best, model = self.lanes[group].best, self.sure_workshop(group).model
            if model.has_reals and best["violation"][0] == 0 and len(rows := np.flatnonzero(batch["group"] == group)):
                costs = model.predict(self.space.codes(batch["genome"][rows]))[0][:, 0]
                is_near = np.isclose(costs, best["costs"][0, 0], HAIR, HAIR)
                batch["genome"][rows[is_near]] = self.space.genomes(best["codes"])
        return batch

    def is_due(self, group: int) -> bool:
        lanes = self.lanes[group]
        if self.is_probing(group):
            return False
        is_ahead = self.is_learned(group) and lanes.now < HEAD_START and lanes.due < np.inf
        return is_ahead or super().is_due(group)

    def is_as_expected(self, group: int, workshop: Workshop, children: Table) -> bool:
        return not self.has_queries or super().is_as_expected(group, workshop, children)

    def conclude(self, group: int, workshop: Workshop) -> None:
        if not self.is_learned(group):
            return super().conclude(group, workshop)
        lanes, evaluations = self.lanes[group], self.context.evaluations[self.context.run_of[group]]
        bound, is_optimal = lanes.proof(workshop)
        if self.solved_at[group] == UNSOLVED and (is_optimal or bound == np.inf):
            self.solved_at[group], self.conflicts[group] = evaluations, bound == np.inf
            lanes.rest()
        if self.solved_at[group] == UNSOLVED:
            is_finished = self.is_stale(group, workshop) and self.suffices(workshop)
        else:
            is_finished = evaluations >= self.solved_at[group] + CONFIRMATIONS
        conclusions = self.conclusions
        conclusions.is_finished[group], conclusions.trials[group] = is_finished, lanes.trials

    # Probing.

    def propose(self, active: Ints) -> Table:
        """Blind steps go on while probes are out."""
        made = [self.probes(group) for group in active.tolist() if self.may_probe(group)]
        if not made:
            return super().propose(active)
        others = np.setdiff1d(active, concat(made)["group"])
        made += [super().propose(others)] if len(others) else []
        return concat(aligned(made)).sort("group")

    def may_probe(self, group: int) -> bool:
        return self.is_probing(group) and not self.probers[group].is_out

    def probes(self, group: int) -> Table:
        prober = self.probers[group]
        if not len(prober.is_needed):
            prober.attend(*self.columns_of(prober.seen["columns"].shape[1]))
        if prober.phase == WEIGHING:
            solving.warm_up()
        genomes = self.space.genomes(prober.propose(partial(self.is_allowed, group)))
        return proposals(np.full(len(genomes), group), genomes, self.origins.index("linear-probe"))

    def is_allowed(self, group: int, codes: Codes) -> bool:
        workshop = self.is_guarded and self.workshop(group)
        return not workshop or bool(workshop.model.predict(codes)[1].all())

    @np.errstate(all="ignore")
    def observe(self, evaluations: Table) -> None:
        super().observe(evaluations)
        groups = np.array([group for group, prober in enumerate(self.probers) if prober.phase != ABANDONED], int)
        if not len(groups) or (self.reader and not self.unread):
            return
        results = evaluations.select("group", "individual_id", "genome", "score", "violation")
        wishes = evaluations.get("wishes", -evaluations["score"][:, None])  # The first is the cost without them.
        results["columns"] = np.hstack([wishes[:, :1], evaluations["slacks"], wishes[:, 1:]])
        self.wish_columns = wishes.shape[1] - 1
        for group, rows in by_group(self.with_codes(results.filter(results["score"] > -np.inf)), groups):
            if rows.height:
                self.probers[group].observe(rows.select("individual_id", "codes", "score", "violation", "columns"))

    @np.errstate(all="ignore")
    def accept(self, scored: Table, active: Ints) -> Ints:
        is_in_use = any(each.phase or each.is_out for each in self.probers) or any(map(len, self.linear_columns))
        if not (self.has_queries or is_in_use):
            return Auto.accept(self, scored, active)
        is_out = self.among(scored["group"][scored["origin"] == self.origins.index("linear-probe")])
        others = active[~is_out[active]]
        ended = super().accept(scored.filter(~is_out[scored["group"]]), others) if len(others) else others
        for group, probes in by_group(scored, active[is_out[active]]):
            self.adopt(probes, np.array([group]))  # They end no generation, or a run would stall on them.
            self.probers[group].accept(probes)
            self.after_blind_step(group, probes)
        for group in active.tolist():
            prober = self.probers[group]
            is_linear = prober.is_linear if prober.phase == LEARNED else np.zeros(0, bool)
            if not np.array_equal(is_linear, self.linear_columns[group]):
                self.linear_columns[group], self.solved_at[group] = is_linear, UNSOLVED
                self.conclusions.is_finished[group] = self.conclusions.is_proving[group] = False
                self.lanes[group].restart()
        return ended
