"""Small changes to candidates, by kind of variable.

A move takes one part's codes of some parents, and which parent each child has; it gives the children's codes.
Every code stays within its levels, but a count or a total may need `mend`.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from tabga.search.moves.guide import OPTIONS, Aim
from tabga.search.moves.parts import Codes, Part, Random, mend
from tabga.table import Array, Ints
from tabga.variables.space import Space

Move: TypeAlias = Callable[[Codes, Ints, Ints, Aim], Codes]
"""(parents, whose, levels, aim) -> children"""


def edited(parents: Codes, whose: Ints, *edits: tuple[Ints, Array]) -> Codes:
    children, rows = parents.take(whose, axis=0), np.arange(len(whose))
    for cells, values in edits:
        children[rows, cells] = values
    return children


def relabel(codes: Array, levels: Ints, aim: Aim) -> Array:
    """For each code a different one."""
    return np.asarray((codes + 1 + aim.below(levels - 1, *codes.shape)) % levels)


def relabelling(parents: Codes, whose: Ints, levels: Ints, aim: Aim) -> tuple[Ints, Ints]:
    """For each child a cell and a new label. Neighbouring rows get different cells to choose from."""
    count, top = len(levels), int(levels.max())
    options = min(max(count * (top - 1) * len(parents) // len(whose), 1), OPTIONS)
    cells = aim.random.permutation(count).take(np.arange(len(whose) * options).reshape(-1, options), mode="wrap")
    labels = relabel(parents[whose[:, None], cells], levels.take(cells), aim)
    chosen = aim.choose(cells * top + labels)
    return cells.take(chosen), labels.take(chosen)


def change(parents: Codes, whose: Ints, levels: Ints, aim: Aim) -> Codes:
    """One cell takes another label."""
    return edited(parents, whose, relabelling(parents, whose, levels, aim))


def holders(parents: Codes, whose: Ints, labels: Ints, top: int, aim: Aim) -> Ints:
    """For each child, options of cells that hold its label; or of any cell, if none does."""
    keys = (parents + top * np.arange(len(parents))[:, None]).ravel()
    order = keys.argsort(kind="stable")
    first, end = keys.take(order).searchsorted(labels + top * whose + np.arange(2)[:, None])[:, :, None]
    found: Ints = order.take(first + aim.below(end - first, len(whose), OPTIONS), mode="clip") % parents.shape[1]
    return found


def displace(parents: Codes, whose: Ints, levels: Ints, aim: Aim, back: bool) -> Codes:
    """One cell takes another's label, and that one takes the first's (`back`) or any other."""
    top, (cell, label) = int(levels.max()), relabelling(parents, whose, levels, aim)
    others = holders(parents, whose, label, top, aim)
    room = levels.take(others)
    labels = parents[whose, cell][:, None] % room if back else relabel(parents[whose[:, None], others], room, aim)
    chosen = aim.choose(others * top + labels, len(levels) * top + np.abs(others - cell[:, None]))
    return edited(parents, whose, (others.take(chosen), labels.take(chosen)), (cell, label))


def stride(cells: Ints, levels: Ints, aim: Aim) -> Ints:
    """A signed step for each cell, of any order of magnitude that its levels allow."""
    room = levels.take(cells)
    spread = aim.random.standard_normal(len(cells)) * room * 0.5 ** (aim.halvings(cells, np.log2(room)) + 1)
    steps: Ints = np.copysign(np.ceil(np.abs(spread)), spread).astype(np.int64)
    return steps


def nudge(parents: Codes, whose: Ints, levels: Ints, aim: Aim) -> Codes:
    """One number goes up or down."""
    cells = aim.below(len(levels), len(whose))
    old, step, top = parents[whose, cells], stride(cells, levels, aim), levels.take(cells) - 1
    step = np.where(old == np.where(step > 0, top, 0), -step, step)
    return edited(parents, whose, (cells, np.clip(old + step, 0, top)))


def transfer(parents: Codes, whose: Ints, levels: Ints, aim: Aim) -> Codes:
    """One number gives some of itself to another."""
    cells = aim.below(len(levels), len(whose), OPTIONS)
    giver = cells[np.arange(len(whose)), (parents[whose[:, None], cells] > 0).argmax(axis=1)]
    taker = (giver + 1 + aim.below(len(levels) - 1, len(whose))) % len(levels)
    has, gets = parents[whose, giver], parents[whose, taker]
    amount = np.minimum(np.abs(stride(giver, levels, aim)), np.minimum(has, levels.take(taker) - 1 - gets))
    return edited(parents, whose, (giver, has - amount), (taker, gets + amount))


def exchange(parents: Codes, whose: Ints, levels: Ints, aim: Aim) -> Codes:
    """Two cells exchange their codes."""
    count = len(levels)
    cells = aim.below(count, len(whose), OPTIONS)
    one = cells[np.arange(len(whose)), (parents[whose[:, None], cells] > 0).argmax(axis=1)]
    others = (one[:, None] + 1 + aim.below(count - 1, len(whose), OPTIONS)) % count
    other = others.take(aim.choose(one[:, None] * count + others))
    ones, others = parents[whose, one], parents[whose, other]
    return edited(
        parents, whose, (one, np.minimum(others, levels[one] - 1)), (other, np.minimum(ones, levels[other] - 1))
    )


def swap(parents: Codes, whose: Ints, levels: Ints, aim: Aim) -> Codes:
    """Two items exchange their positions."""
    count = len(levels)
    ones = aim.below(count, len(whose), OPTIONS)
    others = (ones + 1 + aim.below(count - 1, len(whose), OPTIONS)) % count
    traits = ones * count + parents[whose[:, None], others], others * count + parents[whose[:, None], ones]
    chosen = aim.choose(*traits)
    one, other = ones.take(chosen), others.take(chosen)
    return edited(parents, whose, (one, parents[whose, other]), (other, parents[whose, one]))


def meeting(parents: Codes, whose: Ints, aim: Aim) -> tuple[Array, Array]:
    """The positions, as columns, of two items that are to become neighbours."""
    count = parents.shape[1]
    one = aim.below(count, len(whose), 1)
    others = (one + 1 + aim.below(count - 1, len(whose), OPTIONS)) % count
    other = others.take(aim.choose(np.minimum(one, others) * count + np.maximum(one, others)))
    return parents[whose, one[:, 0]][:, None], parents[whose, other][:, None]


def reverse(parents: Codes, whose: Ints, levels: Ints, aim: Aim) -> Codes:
    """A stretch turns round."""
    one, other = meeting(parents, whose, aim)
    low, high, old = np.minimum(one, other), np.maximum(one, other), parents.take(whose, axis=0)
    after = aim.random.random(low.shape) < 0.5
    low, high = low + (after & (high > low + 1)), high - (~after & (high > low + 1))
    return np.asarray(np.where((low <= old) & (old <= high), high - old + low, old))


def insert(parents: Codes, whose: Ints, levels: Ints, aim: Aim, longest: int = 1) -> Codes:
    """An item, with up to `longest` in its train, moves next to another."""
    one, other = meeting(parents, whose, aim)
    old, count = parents.take(whose, axis=0), parents.shape[1]
    ahead, after = aim.random.random((2, len(whose), 1)) < 0.5
    extra = np.floor(longest ** aim.random.random(one.shape)).astype(np.int64) - (longest == 1)
    low = np.maximum(one - extra * ~ahead, np.where(other < one, other + 1, 0)).astype(old.dtype)
    high = np.minimum(one + extra * ahead, np.where(other > one, other - 1, count - 1)).astype(old.dtype)
    after ^= (other + after == low) | (other + after == high + 1)
    gap, size = other + after, high - low + 1
    first = np.where(gap > high, gap - size, gap)
    rest = old - size * (old > high)
    train: Array = first + np.where(ahead == after, old - low, high - old)
    return np.where((low <= old) & (old <= high), train, rest + size * (rest >= first)).astype(old.dtype)


def inverse(orders: Codes) -> Codes:
    inverted = np.empty_like(orders)
    inverted[np.arange(len(orders))[:, None], orders] = np.arange(orders.shape[1])
    return inverted


def listed(move: Move) -> Move:
    """The move for an order that is read as a list of items, not as each item's position."""
    return lambda parents, whose, levels, aim: inverse(move(inverse(parents), whose, levels, aim))


SHIFTS: dict[str, Move] = {"reverse": reverse, "insert": insert, "relocate": partial(insert, longest=8)}
MOVES: dict[str, dict[str, Move]] = {
    "labels": {"change": change, "swap": partial(displace, back=True), "displace": partial(displace, back=False)},
    "numbers": {"nudge": nudge, "transfer": transfer, "swap": exchange},
    "shares": {"transfer": transfer, "swap": exchange},
    "order": {"swap": swap, **SHIFTS, **{f"list-{name}": listed(move) for name, move in SHIFTS.items()}},
}


def moves(part: Part) -> dict[str, Move]:
    """The moves that make sense for a part: one cell has only the first, and flags have nowhere else to go."""
    found = list(MOVES[part.kind].items())
    return dict(found[: 1 if len(part.cells) == 1 else 2 if part.levels.max() == 2 else None])


def moved(parents: Codes, whose: Ints, part: Part, move: Move, aim: Aim) -> Codes:
    """Whole children, of whole parents."""
    if len(part.cells) == parents.shape[1]:
        return move(parents, whose, part.levels, aim)
    children = parents.take(whose, axis=0)
    children[:, part.cells] = move(parents.take(part.cells, axis=1), whose, part.levels, aim)
    return children


def mutate(space: Space, parts: list[Part], codes: Codes, random: Random) -> Codes:
    """Valid children, each one blind move from its row of `codes`."""
    options = [(part, move) for part in parts for move in moves(part).values()]
    odds = np.array([len(part.cells) / len(moves(part)) for part, _ in options])
    drawn, children = random.choice(len(options), len(codes), p=odds / odds.sum()), codes.copy()
    for option in np.unique(drawn):
        rows = np.flatnonzero(drawn == option)
        part, move = options[option]
        children[rows] = moved(codes[rows], np.arange(len(rows)), part, move, Aim(random))
    return mend(space, children, random)
