"""Differential evolution, current-to-pbest/1/bin, in which each member carries the F and CR that made it (jDE)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabga.search.auto.sampling import skewed_sample
from tabga.search.auto.searcher import POINT, Searcher, Setup, Status, Terms, has_converged, head
from tabga.search.engine.ranking import unfailed
from tabga.search.moves import mutants
from tabga.table import Floats, Ints, Mask, Table, concat
from tabga.variables.space import Codes


@dataclass(frozen=True)
class DESettings:
    weight: float = 1.5
    entry: int = 50
    """It joins in after this many evaluations for each cell."""
    min_size: int = 4
    base_size: int = 20
    size_a_cell: int = 8
    """The population has `base_size` and this many for each cell, if the portfolio's batch is that large."""

    first_F: float = 0.6
    first_CR: float = 0.9
    tau: float = 0.15
    """The chance that a trial draws a new F, and likewise a new CR."""
    F_range: tuple[float, float] = (0.2, 1)
    CR_range: tuple[float, float] = (0, 1.2)
    pbest_parts: int = 5
    """Leaders are the best of this many parts of the members, and two more."""
    mutation_rate: float = 0.2
    """The chance that a trial also makes a move in a variable that is not a real."""

    patience: int = 25
    least_gainers: float = 0.01
    """It starts again after `patience` generations in which no more than this share of the members gained."""
    feasible: float = 0.4
    """The share of the members that the price keeps feasible."""
    price_pace: float = 0.2


def donor_vectors(base: Floats, F: Floats | float, one: Floats, other: Floats) -> Floats:
    return base + F * (one - other)


def binomial_mask(shape: tuple[int, ...], CR: Floats, rng: np.random.Generator) -> Mask:
    """The cells that a trial takes from its donor: each at its row's rate, and one at least."""
    rolls = rng.random(shape)
    return np.asarray(rolls <= np.maximum(CR, rolls.min(axis=1, keepdims=True)))


class DifferentialEvolution(Searcher):
    state = ("penalty", "members", "controls", "stagnation")
    settings = DESettings()

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.members, self.stagnation = Table(), 0
        self.controls = np.zeros((0, 2))
        """The F and CR of each trial that is being scored; none while members are enrolled."""
        self.is_number, self.is_label = np.zeros((2, setup.cells), bool)
        for part in setup.parts:
            self.is_number[part.cells] = part.kind.is_numeric
            self.is_label[part.cells] = part.kind.is_cellwise and not part.kind.is_numeric
        self.coarse = [part for part in setup.parts if not part.is_fine]
        self.top = self.space.levels - 1.0

    @classmethod
    def origins(cls) -> Sequence[str]:
        return ("random", "difference")

    @classmethod
    def suits(cls, setup: Setup) -> bool:
        return len(setup.numeric) > 0

    def terms(self) -> Terms:
        return Terms(self.settings.weight, entry=self.settings.entry * self.setup.cells)

    def propose(self, status: Status) -> Table:
        """The first members are the population's; later ones are random."""
        settings, rng = self.settings, self.rng
        wanted = min(status.batch, settings.base_size + settings.size_a_cell * self.setup.cells)
        if not self.members:
            self.enrol(head(status.elite, wanted))
        if self.stagnation > settings.patience:
            self.members, self.stagnation = head(self.members, 0), 0
        if (size := self.members.height) < max(wanted / 2, settings.min_size):
            self.controls = self.controls[:0]
            codes = skewed_sample(self.setup, max(wanted - size, settings.min_size))
            return self.setup.children(self.setup.repaired(codes), "random")
        is_renewed = rng.random((size, 2)) < settings.tau
        lows, highs = zip(settings.F_range, settings.CR_range, strict=True)
        self.controls = np.where(is_renewed, rng.uniform(lows, highs, (size, 2)), self.members["controls"])
        pbest = self.penalty.order(self.members)[rng.integers(size // settings.pbest_parts + 2, size=size)]
        ids = self.members["individual_id"]
        return self.setup.children(self.trials(pbest), "difference", ids, ids.take(pbest))

    def trials(self, pbest: Ints) -> Codes:
        """Numbers move towards a leader and along a difference. Labels come from other members, or by mutation."""
        codes, rng = self.members["codes"], self.rng
        F, CR = self.controls.T[:, :, None]
        x, r1 = codes.astype(float), rng.permutation(len(codes))
        to_pbest = donor_vectors(x, F, x[pbest], x)
        donors = self.within_bounds(donor_vectors(to_pbest, F, x[r1], x[np.roll(r1, 1)]), x)
        crossed = binomial_mask(codes.shape, CR, rng)
        trials = np.where(crossed & self.is_number, donors.astype(codes.dtype), codes)
        if not self.coarse:
            return self.setup.repaired(trials)
        labels = codes[np.where(rng.random(len(codes)) < 0.5, pbest, r1)]
        is_copied = crossed & self.is_label & (rng.random(codes.shape, np.float32) < F)
        trials = self.setup.repaired(np.where(is_copied, labels, trials))
        is_mutated = (rng.random(len(codes)) < self.settings.mutation_rate) | (trials == codes).all(axis=1)
        trials[is_mutated] = mutants(self.space, self.coarse, trials[is_mutated], rng)
        return trials

    def within_bounds(self, donors: Floats, x: Floats) -> Floats:
        """A number that would pass a bound goes half way to it."""
        rows, cells = ((donors < 0) | (donors > self.top)).nonzero()
        bound = (donors[rows, cells] > 0) * self.top[cells]
        donors[rows, cells] = bound + np.trunc((x[rows, cells] - bound) / 2)
        return np.rint(donors)

    def enrol(self, points: Table) -> None:
        points = unfailed(points.select(*POINT))
        points = points.take(np.arange(points.height))  # Members are changed in place.
        controls = np.tile([self.settings.first_F, self.settings.first_CR], (points.height, 1))
        self.members = concat([points.add(controls=controls), self.members])
        self.penalty.begin(self.members)

    def accept(self, scored: Table, elite: Table) -> None:
        if not len(self.controls):
            self.enrol(scored)
            return
        settings = self.settings
        new, old = self.penalty.merit(scored), self.penalty.merit(self.members)
        has_gained = np.count_nonzero(new > old) > settings.least_gainers * len(old)
        self.stagnation = 0 if has_gained else self.stagnation + 1
        if has_converged(old.max(), np.sort(old)[len(old) // 2], elite):
            self.stagnation = settings.patience + 1
        won = (new >= old).nonzero()[0]
        for name, column in scored.select(*POINT).add(controls=self.controls).items():
            self.members[name][won] = column[won]
        self.penalty.steer(scored, self.members, settings.feasible, settings.price_pace)
