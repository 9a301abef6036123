"""The small changes of cells that moves are made of."""

import math

import numpy as np

from tabga.compiling import inline, inner
from tabga.model.climbing.layout import LABELS, NONE, NOT_DUE, ORDER, REAL, SHARES, Board, Record
from tabga.table import Array

HALVINGS = 30
"""The finest step in a real is this many halvings of its range, or of its size."""
TO_BOUND = 0.1
"""The share of a number's steps that go all the way."""


@inline
def uniform(state: Record) -> float:
    """By xorshift64*."""
    seed = state.seed ^ (state.seed >> np.uint64(12))
    seed ^= seed << np.uint64(25)
    state.seed = seed ^ (seed >> np.uint64(27))
    return float(np.int64((state.seed * np.uint64(0x2545F4914F6CDD1D)) >> np.uint64(11)) * 2.0**-53)


@inline
def below(state: Record, limit: int) -> int:
    return int(uniform(state) * limit)


@inline
def other_than(state: Record, own: int, limit: int) -> int:
    drawn = below(state, limit - 1)
    return min(drawn + (drawn >= own), limit - 1)


@inline
def put(cell: Record, state: Record, index: int, value: float) -> None:
    """Give a cell a value, if that is within its bounds."""
    if cell.least <= value <= cell.most:
        cell.value = value
        if cell.next_changed == NOT_DUE:
            cell.next_changed, state.changed = state.changed, index


@inline
def along(board: Board, index: int, axis: int, steps: int) -> int:
    """The cell that many steps further along an axis, if there is one."""
    if index == NONE:
        return NONE
    cell = board.cells[index]
    grid = board.grids[cell.grid]
    is_inside = 0 <= cell.places[axis] + steps < grid.sizes[axis]
    return int(board.spots[cell.spot + steps * grid.strides[axis]]) if is_inside else NONE


@inner
def trade(cells: Array, grid: Record, state: Record, one: int, other: int) -> None:
    """Exchange what is at two positions of an order."""
    first, second = cells[grid.first_slot + one].value, cells[grid.first_slot + other].value
    for position, item in ((one, second), (other, first)):
        index, slot = grid.first_cell + int(item), grid.first_slot + position
        put(cells[index], state, index, float(position))
        put(cells[slot], state, slot, item)


@inner
def stride(cell: Record, state: Record) -> float:
    """A step for a number, of any order of magnitude, either way; 0 for any other cell."""
    if cell.kind == LABELS or cell.kind >= ORDER:
        return 0.0
    span = cell.most - cell.least
    reach = abs(cell.value) if cell.value != 0 and uniform(state) < 0.5 else span
    halvings = HALVINGS * uniform(state) if cell.kind >= REAL else math.log2(reach) + 1
    size = span if uniform(state) < TO_BOUND else reach * math.exp2(-halvings * uniform(state))
    size = size if cell.kind >= REAL else np.ceil(size)
    return float(size if cell.value == cell.least or (cell.value < cell.most and uniform(state) < 0.5) else -size)


@inline
def room(cell: Record, amount: float) -> float:
    """As much of an amount as a number can take."""
    return float(min(max(amount, cell.least - cell.value), cell.most - cell.value))


@inner
def shift(cell: Record, state: Record, index: int, amount: float) -> None:
    """Add to a number, as far as its bounds allow. A whole one moves at least that far."""
    if cell.kind < REAL:
        amount = math.copysign(np.ceil(abs(amount) - 1e-6), amount)
    put(cell, state, index, min(max(cell.value + amount, cell.least), cell.most))


@inner
def pass_amount(cells: Array, state: Record, one: int, other: int, amount: float) -> None:
    """One cell gets an amount from another; with none, they change places."""
    if one == NONE or other == NONE or one == other:
        return
    first, second = cells[one].value, cells[other].value
    if amount != 0:
        amount = room(cells[one], -room(cells[other], -amount))
        shift(cells[one], state, one, amount)
        shift(cells[other], state, other, -amount)
    elif (
        first != second
        and cells[one].least <= second <= cells[one].most
        and cells[other].least <= first <= cells[other].most
    ):
        put(cells[one], state, one, second)
        put(cells[other], state, other, first)


@inner
def change(cells: Array, grid: Record, state: Record, index: int, amount: float) -> None:
    """Give a cell another value. An order and a share stay valid, at another cell's cost."""
    cell = cells[index]
    if cell.kind == LABELS:
        put(cell, state, index, float(other_than(state, int(cell.value), int(cell.most) + 1)))
    elif cell.kind == ORDER:
        trade(cells, grid, state, int(cell.value), other_than(state, int(cell.value), grid.cells))
    elif cell.kind == SHARES:
        pass_amount(cells, state, index, grid.first_cell + below(state, grid.cells), amount)
    else:
        shift(cell, state, index, amount)
