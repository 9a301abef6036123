"""The individuals of an earlier run that a new one starts from. They keep their values, row by row, by key."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabga.checks import about
from tabga.database import identifier, literal
from tabga.errors import TabgaError, log
from tabga.history.answers import Run
from tabga.history.matching import earlier_rows
from tabga.history.problems import coding, type_name
from tabga.history.reader import History
from tabga.history.resume import find_search, fittest
from tabga.problem.problem import Problem
from tabga.table import Ints, Table
from tabga.variables.genomes import Genomes
from tabga.variables.space import Block


def founders(history: History, problem: Problem, run_id: int, count: int) -> Genomes:
    """A run's best distinct individuals, as this problem's genomes."""
    run = history.run(run_id)
    search = find_search(history, {"name": run["problem"], "schema": run["problem_schema"]}, run_id)
    best = fittest(history, search, count) if search else Table()
    if search and best.height:
        best = best.filter(best["run"] == run_id - search.first_run)
    if not best.height:
        raise TabgaError(f"Run {run_id} has no individuals to start from.")
    is_in_place = all((rows == np.arange(len(rows))).all() for rows in matched_rows(history, run, problem).values())
    if is_in_place and run["description"]["coding"] == coding(problem):
        return best["genome"]
    return translated(history, run, problem, best["individual_id"].tolist())


def misfit(run: Run, reason: object) -> TabgaError:
    return TabgaError(
        f"Run {run['run_id']} had other variables, rows or bounds, so its individuals do not fit this problem: "
        f"{str(reason).rstrip('.')}. Undo the change, or leave out --from-run."
    )


def matched_rows(history: History, run: Run, problem: Problem) -> dict[str, Ints]:
    """For each variable that is per a table, where each of the table's rows stood in the run."""
    variables, tables = run["description"]["variables"], run["description"]["tables"]
    if odd := variables.keys() ^ problem.variables.keys():
        raise misfit(run, f"only one of them has the variable {min(odd)}")
    matched = {}
    for block in problem.space.blocks:
        if (kind := variables[block.name]["type"]) != type_name(block):
            raise misfit(run, f"{block.name} was of the type {kind}")
        if (table := block.cells.table) and (earlier := tables.get(variables[block.name]["per"] or table.name)):
            frame = history.query(f"from {identifier(run['problem_schema'])}.{identifier(earlier['stored'])}")
            try:
                matched[block.name] = earlier_rows(table, frame)
            except TabgaError as error:
                raise misfit(run, error) from None
    return matched


def translated(history: History, run: Run, problem: Problem, ids: Sequence[int]) -> Genomes:
    """The genomes that give these individuals' values in this problem, in order, but for those that no longer fit."""
    blocks, matched = problem.space.blocks, matched_rows(history, run, problem)
    solutions = history.records(
        f"select individual_id, {', '.join(identifier(block.name) for block in blocks)} "
        f"from {identifier(run['problem_schema'])}.solutions "
        f"where run_id = {run['run_id']} and individual_id in (select unnest({literal(list(ids))}))"
    )
    by_id = {solution["individual_id"]: solution for solution in solutions}
    codes, reasons = [], []
    for each in ids:
        try:
            codes.append(np.concatenate([recoded(b, by_id[each][b.name], matched.get(b.name)) for b in blocks]))
        except TabgaError as error:
            reasons.append(error)
    if not codes:
        raise misfit(run, reasons[0])
    if reasons:
        mention_misfits(run, reasons, len(ids))
    repaired = problem.space.repair_codes(np.array(codes), lambda count: np.zeros((len(codes), count)))
    return problem.space.genomes(repaired)


def mention_misfits(run: Run, reasons: Sequence[object], count: int) -> None:
    log.warning(f"{len(reasons):,} of {count:,} individuals of run {run['run_id']} no longer fit. {reasons[0]}")


def recoded(block: Block, stored_value: Any, rows: Ints | None) -> Ints:
    """One individual's codes for a variable. A cell that is now fixed keeps its fixed value."""
    with about(f"Variable {block.name}"):
        if block.is_table:
            return block.domain.restored(stored_value)
        values = stored_value if isinstance(stored_value, list) else [stored_value]
        if rows is not None:
            values = [values[row] for row in rows]
        if len(values) != block.cells.count:
            raise TabgaError(f"it had {len(values):,} values, and now has {block.cells.count:,}.")
        free = [block.domain.parse(values[cell], cell) for cell in block.cells.free.nonzero()[0].tolist()]
        return block.domain.codes(np.array(free))
