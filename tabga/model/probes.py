"""The candidates that show whether measures are linear, and those that then give their weights.

A measure is linear if it is a weighted sum of *features*: each number, and whether a cell holds a certain label.
"""

from collections.abc import Iterator

import numpy as np

from tabga.model.encoding import Encoding, Stretch
from tabga.table import Array, Floats, Ints, Table, concat
from tabga.variables.flags import Flags
from tabga.variables.quantity import Quantity
from tabga.variables.share import Shares
from tabga.variables.space import Space

NO_LABEL, BASE = -1, -1
"""The label of a feature that is a number, and the reference of a probe that is compared with the base."""
LONGEST_PROBE = 1024
"""A number is probed this many of its units away at most. A long step loses the least to rounding."""


def feature_count(space: Space) -> float:
    """About how many probes a space needs; infinity if it has a variable that cannot be probed."""
    count = np.inf if space.has_synonyms else 0.0
    for domain in (block.domain for block in space.blocks):
        is_number = domain.kind == "numbers" or (isinstance(domain, Shares) and not domain.counted)
        if not is_number and domain.kind not in ("labels", "order"):
            return np.inf
        count += len(domain.levels) if is_number else (domain.levels - 1).sum()
    return count


def parallelogram(encoding: Encoding, one: Array, other: Array, rng: np.random.Generator) -> Ints:
    """The codes of three candidates. By any linear measure the first two add up to `one` and the third.

    The third is `other`, except in orders and counted flags, where it is a shuffle of `one`.
    """
    start, end = encoding.cells_of(np.array([one, other]))
    first, second, third = start.copy(), start.copy(), other.astype(np.int64)
    for stretch in encoding.stretches:
        own, domain, count = stretch.cells, stretch.block.domain, len(stretch.block.domain.levels)
        if domain.kind in ("numbers", "shares"):
            middle = start[own] / 2 + end[own] / 2
            first[own] = np.floor(middle + rng.integers(2, size=count) / 2) if stretch.holds_codes else middle
            second[own] = start[own] - first[own] + end[own]
            continue
        halves = np.array_split(own.start + rng.permutation(count), 2)
        for corner, half in zip((first, second), halves, strict=True):
            corner[half] = third[half] = start[rng.permutation(half)] if domain.coupled else end[half]
    return np.array([encoding.codes_of(first), encoding.codes_of(second), third])


def whole_point(encoding: Encoding, base: Ints, rng: np.random.Generator) -> Ints:
    """The base, with each real at a whole number near it: a formula may count the cells that are 1."""
    codes = base.copy()
    for stretch in encoding.stretches:
        if isinstance(domain := stretch.block.domain, Quantity):
            values = np.floor(domain.values(base[None, stretch.cells])[0] + 0.5) + rng.integers(
                2, size=len(domain.levels)
            )
            codes[stretch.cells] = domain.codes(np.clip(values, domain.bottom, domain.high))
    return np.clip(codes, 0, encoding.space.levels - 1)


def base_codes(space: Space, point: Array | None) -> Ints:
    """Where probes start from: that point, or else as near 0 as can be, which makes their differences exact."""
    base = np.zeros(len(space.levels), np.int64)
    for domain, own in zip((block.domain for block in space.blocks), space.columns, strict=True):
        if isinstance(domain, Shares):
            base[own] = domain.repair(np.ones((1, len(domain.levels)), np.int64), lambda _: np.zeros(0))[0]
        elif domain.coupled:
            cells = np.arange(len(domain.levels))
            base[own] = cells < domain.fewest if isinstance(domain, Flags) else cells
        elif point is not None:
            base[own] = point[own]
        elif isinstance(domain, Quantity):
            base[own] = np.minimum(domain.codes(domain.origin), domain.levels - 1)
    return base


def probe_plan(encoding: Encoding, base: Ints) -> Table:
    """A row for each feature, with its `cell` and `label`, and the `cells` and `codes` that its probe changes.

    A probe differs from its `reference`, an earlier one or the base, in that feature alone.
    """
    plans: list[Table] = []
    for stretch in encoding.stretches:
        first = sum(plan.height for plan in plans)
        for plan in variable_probes(stretch, base[stretch.cells]):
            reference = np.where(plan["reference"] == BASE, BASE, plan["reference"] + first)
            cells = plan["cells"] + stretch.cells.start
            plans.append(plan.add(cell=cells[:, 0], cells=cells, reference=reference))
    return concat(plans)


def probe_codes(plan: Table, base: Ints) -> Ints:
    codes = np.tile(base, (plan.height, 1))
    np.put_along_axis(codes, plan["cells"], plan["codes"], axis=1)
    return codes


def edits(*changes: tuple[Array | int, Array | int], is_number: bool = False, reference: Array | int = BASE) -> Table:
    """Probes that each make up to three changes of a cell to a code. The first is that of the feature."""
    reference, *columns = np.broadcast_arrays(reference, *(part for change in (changes * 3)[:3] for part in change))
    cells, codes = (np.stack(columns[part::2], axis=1).astype(np.int64) for part in (0, 1))
    return Table(cells=cells, codes=codes, label=np.where(is_number, NO_LABEL, codes[:, 0]), reference=reference)


def variable_probes(stretch: Stretch, base: Ints) -> Iterator[Table]:
    """Where a count, a total or an order ties the cells, one *pivot* has no weights and makes up for the others."""
    domain, cells = stretch.block.domain, np.arange(len(base))
    if isinstance(domain, Quantity):
        cells = cells[domain.levels > 1]
        yield edits((cells, far_codes(domain, base)[cells]), is_number=True)
    elif isinstance(domain, Shares):
        pivot = int((base - domain.low).argmax())
        gifts = np.minimum(domain.high - base, (base - domain.low)[pivot])
        gifts = np.where(gifts > 0, gifts, -np.minimum(base - domain.low, (domain.high - base)[pivot]))
        cells = cells[(cells != pivot) & (gifts != 0)]
        yield edits((cells, (base + gifts)[cells]), (pivot, base[pivot] - gifts[cells]), is_number=True)
    elif isinstance(domain, Flags) and domain.coupled:
        on, is_exact = domain.fewest, domain.fewest == domain.most
        if domain.most > 0 and on < len(cells):
            yield edits((cells[on:], 1), *[(0, 0)] * is_exact)
            yield edits((cells[is_exact:on], 0), (on, 1), reference=0)
    elif domain.kind == "order":
        yield edits((cells[1:], 0), (0, cells[1:]))
        moved, places = np.argwhere(cells[1:, None] != cells[1:]).T + 1
        yield edits((moved, places), (places, 0), (0, moved), reference=places - 1)
    else:
        labels = np.arange(domain.levels.max(initial=0))
        cells, labels = ((labels != base[:, None]) & (labels < domain.levels[:, None])).nonzero()
        yield edits((cells, labels))


def far_codes(domain: Quantity, base: Ints) -> Ints:
    values: Floats = domain.values(base[None])[0]
    steps = np.where(2 * base < domain.levels - 1, 1, -1) * LONGEST_PROBE * np.maximum(domain.unit, np.abs(values))
    return np.clip(domain.codes(np.clip(values + steps, domain.bottom, domain.high)), 0, domain.levels - 1)
