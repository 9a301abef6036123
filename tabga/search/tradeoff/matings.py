"""Children of several parents, for a population that is spread along a front.

A mating takes the parents and their kin, as rows of the members. It gives the children's codes and their second
parents. Every code stays within its levels, but a count, an order or a total may need mending.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tabga.search.tradeoff.survival import fronts, leads, rivalry, scaled
from tabga.table import Array, Floats, Ints, Table

KIN, CLOSE_KIN = 20, 6
NOBODY = -1
ENDS = 0.15
"""The share of the parents that are ends of the front."""
WEIGHT = 0.7
"""Differential evolution's F."""


class Family:
    """One group's members, as parents. `numeric` are the cells whose codes are quantities."""

    def __init__(self, members: Table, codes: Array, levels: Ints, numeric: Ints, random: np.random.Generator) -> None:
        self.codes, self.levels, self.numeric, self.random = codes, levels, numeric, random
        self.numbers: Floats = codes[:, numeric].astype(float)
        self.past, self.is_feasible = members["past"], not members["violation"].any()
        self.scores = scaled(members["objectives"], members["objectives"])
        self.places = self.scores - self.scores.mean(axis=1, keepdims=True)
        """Where each lies along the front."""
        self.order = np.lexsort((-rivalry(self.scores).min(axis=1), fronts(members)))
        """Best first: by rank, and then by room."""

    def parents(self, count: int) -> Ints:
        """Winners of tournaments of two; and now and then an end of the front, for only there does it grow longer."""
        winners = self.order[self.random.integers(len(self.order), size=(2, count)).min(axis=0)]
        ends = self.scores.argmax(axis=0)[self.random.integers(self.scores.shape[1], size=count)]
        parents: Ints = np.where(self.random.random(count) < ENDS * self.is_feasible, ends, winners)
        return parents

    def kin(self, parents: Ints) -> Ints:
        """Each parent's neighbours on the front, shuffled. Half put the closest first, and a fifth take anybody."""
        random, count = self.random, len(parents)
        distances = leads(self.places[parents], self.places, behind=1) * (random.random((count, 1)) > 0.2)
        nearest = (distances + 1e-12 * random.random(distances.shape)).argsort(axis=1)
        turns = random.random((count, KIN)) + (np.arange(KIN) >= CLOSE_KIN) * (random.random((count, 1)) < 0.5)
        return np.take_along_axis(nearest, turns.argsort(axis=1) % len(self.order), axis=1)

    def elite(self, *shape: int) -> Ints:
        """Members drawn from the best quarter."""
        return self.order[self.random.integers(len(self.order) // 4 + 1, size=shape)]

    def between(self, low: float, high: float, count: int) -> Floats:
        return self.random.uniform(low, high, (count, 1))

    def crossed(self, ours: Array, theirs: Array, rates: Floats) -> Array:
        """Each cell is theirs at its row's rate, and one at least."""
        rolls = self.random.random(ours.shape)
        return np.where(rolls <= np.maximum(rates, rolls.min(axis=1, keepdims=True)), theirs, ours)

    def children(self, parents: Ints, numbers: Floats) -> Array:
        codes = self.codes[parents]
        codes[:, self.numeric] = np.clip(np.rint(numbers), 0, self.levels[self.numeric] - 1)
        return codes


Brood: TypeAlias = tuple[Array, Ints | int]
Mating: TypeAlias = Callable[[Family, Ints, Ints], Brood]


def mix(family: Family, parents: Ints, kin: Ints) -> Brood:
    """Uniform crossover."""
    mates = kin[:, 0]
    return family.crossed(family.codes[parents], family.codes[mates], family.between(0, 0.5, len(kin))), mates


def redraw(family: Family, parents: Ints, kin: Ints) -> Brood:
    """Any number of cells, but most often a few, are drawn afresh. This reaches what no other operator can."""
    ours, levels = family.codes[parents], family.levels
    fresh = family.random.integers(levels, size=ours.shape).astype(ours.dtype)
    return family.crossed(ours, fresh, len(levels) ** (family.between(0, 1, len(kin)) ** 2 - 1)), NOBODY


def difference(family: Family, parents: Ints, kin: Ints) -> Brood:
    """A step like the one between two neighbours, which runs along the front however the variables interact."""
    numbers = family.numbers
    step = (numbers[kin[:, 0]] - numbers[kin[:, 1]]) * family.between(0.2, 1, len(kin))
    return family.children(parents, numbers[parents] + step), kin[:, 0]


def graft(family: Family, parents: Ints, kin: Ints) -> Brood:
    """Differential evolution among the best, in a few cells."""
    numbers, (base, one, other) = family.numbers, family.elite(3, len(kin))
    donor = numbers[base] + WEIGHT * (numbers[one] - numbers[other])
    return family.children(parents, family.crossed(numbers[parents], donor, family.between(0, 0.3, len(kin)))), base


def blend(family: Family, parents: Ints, kin: Ints) -> Brood:
    """Some cells go to the mean of the best, in which their errors cancel, give or take the population's spread."""
    numbers, best = family.numbers, family.elite(8, len(kin))
    one, other = numbers[family.random.integers(len(numbers), size=(2, len(kin)))]
    donor = numbers[best].mean(axis=0) + WEIGHT * (one - other)
    return family.children(parents, family.crossed(numbers[parents], donor, family.between(0, 0.8, len(kin)))), best[0]


def model(family: Family, parents: Ints, kin: Ints) -> Brood:
    """The neighbours' numbers are fitted, linearly, to their places; the child scatters round the fit as they do."""
    numbers, places = family.numbers[kin], family.places[kin].astype(float)
    centre, middle = numbers.mean(axis=1, keepdims=True), places.mean(axis=1, keepdims=True)
    numbers, places = numbers - centre, places - middle
    gram = places.mT @ places
    ridge = (1e-3 * gram.trace(axis1=1, axis2=2) + 1e-30)[:, None, None] * np.eye(places.shape[2])
    slopes = np.linalg.solve(gram + ridge, places.mT @ numbers)
    fitted = (centre + (family.places[parents, None] - middle) @ slopes)[:, 0]
    # Mostly wider than the errors, since selection narrows them faster than the population gets anywhere.
    spread = (numbers - places @ slopes).std(axis=1) * family.between(0.9, 1.5, len(kin))
    return family.children(parents, fitted + spread * family.random.standard_normal(spread.shape)), kin[:, 0]


def drift(family: Family, parents: Ints, kin: Ints) -> Brood:
    """Onwards, the way that the neighbours have come from their ancestors."""
    step = (family.numbers - family.past)[kin].mean(axis=1) * family.between(0, 3, len(kin))
    return family.children(parents, family.numbers[parents] + step), kin[:, 0]


MATINGS: dict[str, Mating] = {"mix": mix, "redraw": redraw}
NUMERIC_MATINGS: dict[str, Mating] = {each.__name__: each for each in (difference, graft, blend, model, drift)}
