"""The numbers that tune a trade-off's search."""

from dataclasses import dataclass

Span = tuple[float, float]
"""A number is drawn for each child, uniformly between these."""


@dataclass(frozen=True)
class TradeOffSettings:
    first_size: int = 50
    last_size: int = 200
    """Unless it is given, the population grows: a small one finds the front sooner, and a large one covers it."""
    growth: int = 4
    """The generations that it takes to grow by one."""
    brood: float = 1.5
    """Children for each member."""

    without: tuple[str, ...] = ()
    """The matings and moves that are switched off."""
    reserve: float = 0.25
    """The share of the children that is spread evenly over the operators, whatever their record."""
    memory: float = 0.85
    """How much of an operator's record outlasts a generation."""
    prior_cost: float = 0.01
    novelty_reward: float = 1e-6
    """When nothing wins any more, the operators that still find something new take over."""

    ends: float = 0.15
    """The share of the parents that are ends of the front, for only there does it grow longer."""
    neighbours: int = 20
    close_neighbours: int = 6
    close_first: float = 0.5
    """The share of the parents whose closest neighbours come first."""
    any_neighbours: float = 0.2
    """The share of the parents whose neighbours are any members at all."""
    elite_parts: int = 4
    """The elite is the best of this many parts of the members."""

    F: float = 0.7
    mix_CR: Span = (0, 0.5)
    difference_F: Span = (0.2, 1)
    graft_CR: Span = (0, 0.3)
    blend_CR: Span = (0, 0.8)
    blend_parents: int = 8
    model_ridge: float = 1e-3
    model_spread: Span = (0.9, 1.5)
    """Mostly wider than the fit's errors, since selection narrows them faster than the population gets anywhere."""
    drift_F: Span = (0, 3)
