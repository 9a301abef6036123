"""An explanation as text for people, and as JSON for programs."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from tabga.explaining.explanation import BoundMove, Conflict, Explanation, LimitCost, NamedRow, Relaxation
from tabga.outputs.limits import amount
from tabga.outputs.proofs import NOT_FOUND_YET, PROVED_IMPOSSIBLE
from tabga.outputs.text import counted, grid, printable, shown

LISTED_ROWS = 8
"""The most that is shown of one constraint in one list."""


def explanation_json(found: Explanation) -> str:
    conflict = [dataclasses.asdict(row) for row in found.conflict]
    return json.dumps({"conflict": conflict} | dataclasses.asdict(found), indent=2, ensure_ascii=False)


def explanation_text(found: Explanation) -> str:
    parts = list(cost_sections(found) if found.status == "feasible" else conflict_sections(found))
    parts += ["Interrupted, so this is what was known by then."] * found.interrupted
    return printable("\n\n".join(parts))


def conflict_sections(found: Explanation) -> Iterator[str]:
    yield "\n".join(
        [
            PROVED_IMPOSSIBLE if found.proved else NOT_FOUND_YET,
            *(reason[0].upper() + reason[1:] for reason in found.reasons),
        ]
    )
    for name, count in found.vehicles.items():
        yield f"With {counted(count, 'vehicle')} for {name}, a plan was found that meets every constraint."
    for number, conflict in enumerate(found.conflicts, 1):
        yield (f"Conflict {number} of {len(found.conflicts)}. " * (len(found.conflicts) > 1)) + conflict_text(conflict)
        if conflict.ways_out:
            lines = [f"  {way_text(way)}" for way in conflict.ways_out]
            yield "\n".join(
                [
                    "Any one of these lets those rows be met:"
                    if lines[1:]
                    else "This lets it be met:"
                    if len(conflict.rows) == 1
                    else "This lets those rows be met:",
                    *lines,
                ]
            )
    if found.relaxation:
        which = "The least relaxation" if found.relaxation.exact else "The least relaxation found"
        yield f"{which} with which every constraint can be met:\n{moves_grid(found.relaxation.moves)}"


def conflict_text(conflict: Conflict) -> str:
    count = len(conflict.rows)
    if conflict.proved:
        lines = ["This row cannot be met:" if count == 1 else f"These {count:,} rows cannot be met together:"]
    else:
        lines = [f"No search has met {'this row' if count == 1 else f'these {count:,} rows together'}:"]
    lines.append(
        listing(conflict.rows, ["min", "max"], [[amount(r.min, r.unit), amount(r.max, r.unit)] for r in conflict.rows])
    )
    if not conflict.irreducible:
        lines.append("Some of them may play no part. A longer --time may tell.")
    elif count > 1:
        lines.append(
            "Without any one of them, the others can be met." + " No conflict has fewer rows." * conflict.smallest
        )
    if conflict.variables:
        lines.append(f"Also part of the reason: {'; '.join(conflict.variables)}.")
    return "\n".join(lines)


def way_text(way: Relaxation) -> str:
    moves = [
        f"{f'{move.row}: ' * bool(move.row)}{move.bound} from {amount(move.before, move.unit)} to {amount(move.after, move.unit)}"
        for move in way.moves[:LISTED_ROWS]
    ]
    moves += [f"and {len(way.moves) - LISTED_ROWS:,} more"] * (len(way.moves) > LISTED_ROWS)
    return f"{way.moves[0].constraint}{', ' if way.moves[0].row else ': '}{'; '.join(moves)}{' (less may do)' * (not way.exact)}"


def move_cells(move: BoundMove) -> list[str | None]:
    return [move.bound, amount(move.before, move.unit), amount(move.after, move.unit)]


def moves_grid(moves: Sequence[BoundMove]) -> str:
    return listing(moves, ["bound", "from", "to"], list(map(move_cells, moves)))


def listing(
    rows: Sequence[NamedRow | BoundMove], names: list[str], cells: list[list[str | None]], most: int = LISTED_ROWS
) -> str:
    """A table of rows, each with its cells. A long stretch of one constraint's is cut short."""
    lines: list[list[str | None]] = []
    for constraint, stretch in groupby(zip(rows, cells, strict=True), lambda pair: pair[0].constraint):
        own: list[list[str | None]] = [[constraint, row.row, *others] for row, others in stretch]
        lines += (
            own
            if len(own) <= most + 1
            else [*own[:most], [constraint, f"and {len(own) - most:,} more", *[None] * len(names)]]
        )
    names = ["constraint", "row", *names]
    kept = [index for index in range(len(names)) if any(line[index] for line in lines)]
    numeric = [names[index] in ("min", "max", "from", "to", "gain") for index in kept]
    return grid([names[index] for index in kept], [[line[index] for index in kept] for line in lines], numeric)


def cost_sections(found: Explanation) -> Iterator[str]:
    for objective, best in found.best.items():
        name = "" if objective == "fitness" else f" {objective}"
        yield (
            f"The best{name} is {shown(best)}, which is proved."
            if found.proved
            else f"The best{name} found is {shown(best)}."
        )
        if costs := [cost for cost in found.costs if cost.objective == objective]:
            yield f"What it gains if one bound alone moves by {shown(float(found.by))}%:\n{costs_grid(costs)}"
        else:
            verb = "gains" if found.proved and not found.untried else "was found to gain"
            yield f"No bound {verb} anything by moving {shown(float(found.by))}% alone."
    if not found.best:
        yield "Every constraint can be met, but no effort was left to rank them. Give a longer --time."
    if not all(cost.exact for cost in found.costs):
        yield "An estimate is the difference between the best plans that were found with and without the move."
    if found.untried:
        yield f"Of {counted(found.untried, 'other row')}, it is not known what they would gain."


def costs_grid(costs: list[LimitCost]) -> str:
    cells = [[*move_cells(cost), shown(cost.gain), "exact" if cost.exact else "estimate"] for cost in costs]
    return listing(costs, ["bound", "from", "to", "gain", "figure"], cells, len(costs))
