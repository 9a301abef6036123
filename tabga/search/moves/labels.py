"""Moves for labels, which have no order: flags and choices."""

from dataclasses import replace
from functools import partial

import numpy as np

from tabga.search.moves.kind import Kind, Part, edited
from tabga.search.moves.sampler import OPTIONS, Sampler
from tabga.table import Ints
from tabga.variables.space import Codes

MAX_ALTERNATIVES = 100
"""A cell counts as having no more neighbours than this."""


def relabelling(parents: Codes, owners: Ints, levels: Ints, sampler: Sampler) -> tuple[Ints, Ints]:
    """For each child a cell and a new label. Neighbouring rows get different cells to choose from."""
    count, top = len(levels), int(levels.max())
    changes_a_child = count * (top - 1) * len(parents) // len(owners)
    options = min(max(changes_a_child, 1), OPTIONS)
    turns = np.arange(len(owners) * options).reshape(-1, options)
    cells = sampler.rng.permutation(count).take(turns, mode="wrap")
    labels = sampler.other_than(parents[owners[:, None], cells], levels.take(cells), *cells.shape)
    chosen = sampler.choose(cells * top + labels)
    return cells.take(chosen), labels.take(chosen)


def relabel(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Codes:
    """One cell takes another label."""
    return edited(parents, owners, relabelling(parents, owners, part.levels, sampler))


def holders(parents: Codes, owners: Ints, labels: Ints, top: int, sampler: Sampler) -> Ints:
    """For each child, options of cells that hold its label; or of any cell, if none does."""
    keys = (parents + top * np.arange(len(parents))[:, None]).ravel()
    order = keys.argsort(kind="stable")
    wanted = labels + top * owners
    first, end = keys.take(order).searchsorted([wanted, wanted + 1])[:, :, None]
    drawn = first + sampler.below(end - first, len(owners), OPTIONS)
    cells: Ints = order.take(drawn, mode="clip") % parents.shape[1]
    return cells


def displace(parents: Codes, owners: Ints, part: Part, sampler: Sampler, back: bool) -> Codes:
    """One cell takes another's label, and that one takes the first's (`back`) or any other."""
    top = int(part.levels.max())
    cell, label = relabelling(parents, owners, part.levels, sampler)
    others = holders(parents, owners, label, top, sampler)
    levels = part.levels.take(others)
    if back:
        labels = parents[owners, cell][:, None] % levels
    else:
        labels = sampler.other_than(parents[owners[:, None], others], levels, *others.shape)
    distances = np.abs(others - cell[:, None])
    chosen = sampler.choose(others * top + labels, len(part.cells) * top + distances)
    return edited(parents, owners, (others.take(chosen), labels.take(chosen)), (cell, label))


def redraw_id(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Codes:
    """One cell takes any other value. Children that change the same cell are neighbours, which spares a workbook."""
    cells = np.sort(sampler.below(len(part.cells), len(owners)))
    return edited(parents, owners, (cells, sampler.other_than(parents[owners, cells], part.levels[cells], len(owners))))


LABEL_MOVES = Kind(
    {"change": relabel, "swap": partial(displace, back=True), "displace": partial(displace, back=False)},
    neighbours=lambda levels: int(np.minimum(levels - 1, MAX_ALTERNATIVES).sum()),
    is_cellwise=True,
)
ID_MOVES = replace(LABEL_MOVES, moves={"change": redraw_id})
"""For numbers without an order that have too many values to remember each."""
