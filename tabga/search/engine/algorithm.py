"""What an algorithm is: `propose` and `accept`, over many groups at once.

A *group* is one population: a run, or one island of a run. Every table here has a `group` column and is sorted by it.
A *score* is a fitness turned so that more is better. Of two individuals the one with less violation is the better,
and then the one with the higher score; a failed one has an infinite violation and a score of minus infinity.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from tabga.search.engine.ranking import ranked, unfailed
from tabga.search.engine.rng import RNG
from tabga.search.engine.settings import DEFAULT_EVALUATIONS, Limits, Settings
from tabga.search.engine.state import Stateful
from tabga.table import Array, Floats, Ints, Mask, Table, concat, places
from tabga.variables.anchor import Anchor
from tabga.variables.genomes import Genomes, fingerprints
from tabga.variables.space import Space

RATES = ("mutation_rate", "crossover_rate", "descendants", "climb_length", "climb_rate")
RANDOM, START, EARLIER, RESAMPLE, KNOWN = range(5)
ORIGINS = ("random", "start", "earlier-run", "resample", "known")
"""The origins that every algorithm has; its own follow."""
EXACT_ORIGINS = ("start", "linear-probe")
"""Such candidates must be scored just as they are."""
PROBING = (None, "unfinished", "linear", "solved", "conflict")
"""What probes for a linear model can come to, the least first."""
MEMBER = ("group", "individual_id", "genome", "score", "violation")


class Context(Stateful):
    """What every part of a search may look at."""

    state = ("rng", "evaluations", "known", "generation", "founders")

    def __init__(
        self,
        space: Space,
        signs: Sequence[float],
        settings: Settings,
        limits: Limits,
        is_constrained: bool = False,
        effort: float = 0,
    ) -> None:
        self.space, self.settings, self.signs = space, settings, np.array(signs)
        self.is_constrained, self.effort = is_constrained, effort
        self.limits = limits
        """Those that the runs started with."""
        others = np.random.default_rng(settings.seed).integers(2**40, size=settings.runs - 1)
        self.seeds: list[int] = [settings.seed, *others.tolist()]
        """Each run's own seed, which gives the same rows when the run is made alone."""
        self.rng = RNG(self.seeds, settings.islands)
        self.groups = settings.runs * settings.islands
        self.run_of = np.arange(self.groups) // settings.islands
        self.evaluations = np.zeros(settings.runs, np.int64)
        self.known = np.zeros(settings.runs, np.int64)
        """Those of each run's evaluations whose results it was given. They count against no limit."""
        self.generation = np.zeros(settings.runs, np.int64)
        """The generation that each run is making."""
        self.horizon = limits.evaluations or DEFAULT_EVALUATIONS
        """The budget that schedules are drawn over: the one that the run started with, so a run may go past it."""
        self.generation_horizon = limits.generations or 0
        self.uses_start = space.has_start and not settings.ignore_start
        self.founders: Genomes = np.zeros((0, space.words), np.uint64)
        """An earlier run's best genomes, best first, to start from."""
        self.anchor: Anchor | None = None

    def progress(self, groups: Ints) -> Floats:
        """How much of its horizon each group's run has used."""
        runs = self.run_of[groups]
        if self.generation_horizon:
            return self.generation[runs] / self.generation_horizon
        return (self.evaluations - self.known)[runs] / self.horizon

    def random(self, groups: Ints) -> Table:
        """One random individual for each entry of `groups`."""
        return proposals(groups, self.space.sample(self.rng(groups).uniform), RANDOM)

    def first(self, individuals: Table) -> Table:
        """A first population: these individuals, with `start` and the founders in place of the first ones."""
        place = places(individuals["group"])
        alone = not place.any()
        if len(self.founders):
            # Lone climbers share the founders out; populations each get them all.
            founder = individuals["group"] % len(self.founders) if alone else place - self.uses_start
            rows = (founder >= 0) & (founder < len(self.founders))
            individuals["genome"][rows], individuals["origin"][rows] = self.founders[founder[rows]], EARLIER
        if self.uses_start and not (alone and len(self.founders)):
            rows = place == 0
            individuals["genome"][rows] = self.space.with_start(individuals["genome"][rows])
            individuals["origin"][rows] = START
        return individuals

    def repair(self, genomes: Genomes, groups: Ints) -> Genomes:
        return self.space.repair(genomes, self.rng(groups).uniform) if self.space.can_break else genomes


class Conclusions(Stateful):
    """What an algorithm knows of each group's search, beyond its candidates."""

    state = ("bound", "trials", "is_optimal", "is_impossible", "is_proving", "is_finished")

    def __init__(self, groups: int) -> None:
        self.bound = np.full(groups, np.inf)
        """No feasible candidate has a higher score."""
        self.trials = np.zeros(groups, np.int64)
        """The moves that were tried on a model."""
        self.is_optimal, self.is_impossible = np.zeros((2, groups), bool)
        self.is_proving = np.ones(groups, bool)
        """Whether one of those two may be about to be proved."""
        self.is_finished = np.zeros(groups, bool)
        """Whether it has stopped gaining."""
        self.patience = np.inf
        """Past so many evaluations, a run has also stopped gaining if its later half has brought nothing."""


class Algorithm(Stateful, ABC):
    state: ClassVar[tuple[str, ...]] = ("population", "rates", "adopted")
    origins: Sequence[str] = ORIGINS
    """The names of the codes in the column `origin`."""
    wheel = "roulette"
    """The wheel that the history shows."""
    conclusions: Conclusions | None = None

    def __init__(self, context: Context) -> None:
        self.context, self.space, self.settings, self.rng = context, context.space, context.settings, context.rng
        self.size = context.settings.population or 1
        self.population = Table()
        """The members of every group: the columns MEMBER, and any of the algorithm's own. Replaced, never changed."""
        self.adopted = Table()
        self.rates = np.full((context.groups, len(RATES)), np.nan)

    def prepare(self, active: Ints, poll: Callable[[], None]) -> None:
        """Do any long work that the next step needs, and change no state. `poll` may raise an error to end it."""

    def take_over(self, runs: Table) -> None:
        """Start from what the history holds of each run's conclusions."""
        if conclusions := self.conclusions:
            runs = runs.take(self.context.run_of)
            conclusions.bound[:], conclusions.is_optimal[:] = runs["bound"], runs["is_optimal"]
            conclusions.is_impossible[:] = conclusions.is_finished[:] = runs["bound"] == -np.inf
            conclusions.trials[:: self.settings.islands] = runs["trials"][:: self.settings.islands]

    def probing(self, group: int) -> str | None:
        """One of `PROBING`."""
        return None

    def release(self) -> None:
        """End any work that is going on in the background."""

    @abstractmethod
    def propose(self, active: Ints) -> Table:
        """The active groups' next candidates, valid ones, as `proposals` makes them; always the same columns."""

    @abstractmethod
    def accept(self, scored: Table, active: Ints) -> Ints:
        """Take those candidates back, and give the groups for which that ends a generation.

        They come in the same order, with `individual_id`, `score`, `violation`, `is_new` (false for a cache hit, which
        has the id of its first evaluation) and, in a trade-off, `objectives` (a score for each). A group's candidates
        all come back in one call, but not always with the same other groups. When a run ends inside a batch, the
        candidates that it never reached come back as failed, with id 0.
        """

    def sequels(self) -> Table:
        """If a lone climber's trial is out: the trials that follow it for as long as it `rejects` each.

        This changes no state. `accept` gets any that were evaluated along with that trial, and judges the last.
        """
        return Table()

    def rejects(self, trial: Table) -> bool:
        return False

    def anchored(self, batch: Table) -> Table:
        """Its proposals, each pulled towards the plan that changes are counted from, if there is one."""
        if self.context.anchor is None or not batch.height:
            return batch
        pulled = self.context.anchor.pull(batch["genome"], self.rng(batch["group"]).uniform)
        is_exact = np.isin(self.origins, EXACT_ORIGINS)[batch["origin"]]
        return batch.add(genome=np.where(is_exact[:, None], batch["genome"], pulled))

    def overlaps(self, groups: Ints) -> Mask:
        """Which of those groups can propose again while earlier batches are out. `accept` then gets the oldest."""
        return np.zeros(len(groups), bool)

    def adopt(self, scored: Table, groups: Ints) -> Ints:
        """Like `accept`, for candidates that it did not propose. By default the best become founders."""
        adopted = concat(
            [self.adopted, unfailed(scored.select(*MEMBER).filter(scored["group"] < self.settings.islands))]
        )
        best = ranked(adopted.add(group=np.zeros(adopted.height, np.int64)))
        self.adopted = best.take(np.arange(min(best.height, max(self.size, self.context.groups))))
        self.context.founders = self.adopted["genome"]
        return groups[:0]

    def observe(self, evaluations: Table) -> None:
        """Take note of every new evaluation, before `accept`, with all the scorer's columns.

        One of them is `slacks`, which has a column for each side of each row of each constraint.
        """

    def finish(self) -> None:
        """Bring `population` up to date, because the runs are ending, some perhaps in mid-generation."""

    def members(self, groups: Ints) -> Table:
        if len(groups) == self.context.groups or not self.population:
            return self.population
        return self.population.filter(self.among(groups)[self.population["group"]])

    def replace(self, groups: Ints, members: Table) -> None:
        """Make these the members of those groups."""
        if len(groups) < self.context.groups and self.population:
            others = self.population.filter(~self.among(groups)[self.population["group"]])
            members = concat([others, members]).sort("group")
        self.population = members

    def among(self, groups: Ints) -> Array:
        mask = np.zeros(self.context.groups, bool)
        mask[groups] = True
        return mask

    def emigrants(self, members: Table) -> Table:
        """The members, in the order in which each group would send them to another island."""
        return ranked(members)

    def admit(self, migrants: Table) -> None:
        """Let migrants take the places of their new groups' worst members."""
        groups = np.unique(migrants["group"])
        members = ranked(self.members(groups))
        room = self.size - np.bincount(migrants["group"], minlength=self.context.groups)
        staying = members.filter(places(members["group"]) < room[members["group"]])
        self.replace(groups, ranked(concat([staying, migrants])))


def proposals(
    groups: Ints, genomes: Genomes, origin: Array | int, parent_1: Ints | None = None, parent_2: Ints | None = None
) -> Table:
    """Candidates. A parent is an `individual_id`, or 0 for none."""
    return Table(
        group=groups,
        genome=genomes,
        origin=origin.astype(np.uint8) if isinstance(origin, np.ndarray) else np.full(len(groups), origin, np.uint8),
        parent_1=np.zeros(len(groups), np.int64) if parent_1 is None else parent_1,
        parent_2=np.zeros(len(groups), np.int64) if parent_2 is None else parent_2,
    )


def novel(candidates: Table, members: Table) -> Table:
    """The candidates whose genome is neither a member's nor an earlier candidate's, within their group."""
    hashes = [fingerprints(table["genome"], table["group"]) for table in (members, candidates)]
    first = np.unique(np.concatenate(hashes), return_index=True)[1]
    return candidates.take(np.sort(first[first >= members.height]) - members.height)
