"""The same plan under other names: labels that are alike exchanged, a round turned, a ring begun elsewhere."""

from dataclasses import replace

import numpy as np

from tabga.problem.distances import Decisions
from tabga.table import Ints
from tabga.variables.route.rounds import Rounds

LEAST_RING = 5
"""A shorter order may have the same score turned round by mere chance."""


def rotation(kins: Ints) -> Ints:
    """For each label, the next of its kind."""
    names = np.arange(len(kins))
    for kin in np.unique(kins):
        names[kins == kin] = np.roll(names[kins == kin], -1)
    return names


def rounds_in(plan: Decisions) -> list[Ints]:
    """Each vehicle's stops, as rows."""
    domain = plan.block.domain
    assert isinstance(domain, Rounds)
    (sequence,) = domain.sequences(plan.codes[None])
    return [own[:-1] for own in np.split(sequence, np.flatnonzero(sequence >= domain.stops)[:-1] + 1)]


def codes_of_rounds(plan: Decisions, rounds: list[Ints]) -> Ints:
    domain = plan.block.domain
    assert isinstance(domain, Rounds)
    sequence = np.concatenate([np.append(own, domain.stops + vehicle) for vehicle, own in enumerate(rounds)])
    return domain.codes_of(sequence[None]).ravel()


def labels_in(plan: Decisions) -> Ints:
    """Of each cell, or each stop."""
    if not isinstance(plan.block.domain, Rounds):
        return plan.codes
    rounds = rounds_in(plan)
    return np.arange(len(rounds)).repeat(list(map(len, rounds)))[np.concatenate(rounds).argsort()]


def relabelled_codes(plan: Decisions, names: Ints) -> Ints:
    if not isinstance(plan.block.domain, Rounds):
        return names[plan.codes]
    rounds = rounds_in(plan)
    return codes_of_rounds(plan, [rounds[vehicle] for vehicle in names.argsort()])


def aligned_codes(answer: Decisions, codes: Ints, may_turn: bool) -> Ints:
    """Another plan's codes, as like the answer's as renaming makes them."""
    from scipy.optimize import linear_sum_assignment

    if answer.is_ring:
        turns = [(side * codes + shift) % len(codes) for side in (1, -1) for shift in range(len(codes))]
        return max(turns, key=lambda turn: np.count_nonzero(turn == answer.codes))
    plan = replace(answer, codes=codes)
    if answer.has_alike_labels:
        shared = np.where(answer.kins[:, None] == answer.kins, 0, -np.inf)
        np.add.at(shared, (labels_in(plan), labels_in(answer)), 1)
        plan = replace(plan, codes=relabelled_codes(plan, linear_sum_assignment(shared, maximize=True)[1]))
    if may_turn and isinstance(answer.block.domain, Rounds):
        is_backwards = [np.sign(np.diff(answer.codes[own])).sum() < 0 for own in rounds_in(plan)]
        pairs = zip(rounds_in(plan), is_backwards, strict=True)
        return codes_of_rounds(plan, [own[::-1] if turns else own for own, turns in pairs])
    return plan.codes
