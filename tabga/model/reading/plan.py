"""Turns DuckDB's bound plan into `operators`. Only this file and `plan_formulas` know its JSON."""

from collections.abc import Callable
from dataclasses import replace

from tabga.model.graph import Unreadable
from tabga.model.reading.columns import MAX_EXPANSION
from tabga.model.reading.formulas import Formula, column_at
from tabga.model.reading.operators import (
    ROW_COUNT,
    PlanStep,
    counted_up_to,
    filtered,
    limited,
    numbered_between,
    row_numbers,
)
from tabga.model.reading.plan_formulas import (
    MARKER,
    OPERATORS,
    OTHER_FORMS,
    Json,
    formula_of,
    formulas_of,
    refusal,
    sort_keys,
    summary_of,
    type_of,
    value_sql,
)

SCALAR_ERROR = "More than one row returned by a subquery"


def plan_of(reply: Json) -> PlanStep:
    if reply["error"] and MARKER in reply["error_message"]:
        raise Unreadable("it gives a variable to a function that needs a constant", "Filter a table by the variable")
    if reply["error"]:
        raise Unreadable(f"DuckDB gives no plan of it ({reply['error_message']})", OTHER_FORMS)
    return step_of(reply["plans"][0], {})


def step_of(node: Json, named: dict[int, PlanStep]) -> PlanStep:
    kind = node["type"].removeprefix("LOGICAL_")
    if kind == "MATERIALIZED_CTE":
        definition, body = node["children"]
        return step_of(body, named | {node["table_index"]: step_of(definition, named)})
    if kind == "CTE_REF":
        return named[node["cte_index"]]
    if kind not in STEP_MAKERS:
        raise refusal(kind)
    if kind == "GET" and node.get("children"):
        raise refusal("LATERAL_GET")
    if kind == "AGGREGATE_AND_GROUP_BY" and is_existence_test(node):
        return counted_up_to(step_of(node["children"][0]["children"][0], named), 1)
    return STEP_MAKERS[kind](node, *(step_of(child, named) for child in node.get("children") or ()))


def is_existence_test(node: Json) -> bool:
    """Whether an aggregate is a count of the rows of a LIMIT 1."""
    (rows,), summaries = node["children"], list(map(summary_of, node.get("expressions") or ()))
    is_count = summaries == [ROW_COUNT] and not node.get("groups")
    return is_count and rows["type"] == "LOGICAL_LIMIT" and kept_rows(rows) == (1, 1)


def scan_step(node: Json) -> PlanStep:
    types = dict(zip(node["names"], map(type_of, node["returned_types"]), strict=True))
    indexes = [each["index"] for each in node["column_indexes"]]
    indexes = [indexes[each] for each in node.get("projection_ids") or range(len(indexes))]
    names = tuple(node["names"][index] if index < len(types) else "" for index in indexes)
    columns = tuple(column_at(index, types.get(name, "BOOLEAN")) for index, name in enumerate(names))
    function = node["qname"]["path"][-1]
    if function == "seq_scan":
        return PlanStep("scan", len(names), (), columns, source=node["function_data"]["table"].lower(), names=names)
    if node["source_ordinality"] != "WITHOUT_ORDINALITY":
        raise Unreadable("it uses WITH ORDINALITY", "Make those rows in a derived table that uses no variable")
    arguments = ", ".join(value_sql(value, value["type"]) for value in node["parameters"])
    selected = ", ".join(f"#{index + 1}" if index < len(types) else "null" for index in indexes)
    return PlanStep("table", len(names), (), columns, source=f"select {selected} from {function}({arguments})")


def one_row(node: Json) -> PlanStep:
    return PlanStep("table", 1, (), (column_at(0, "BOOLEAN"),), source="select true")


def no_rows(node: Json) -> PlanStep:
    columns = tuple(column_at(index, type_of(each)) for index, each in enumerate(node["return_types"]))
    return PlanStep("table", len(columns), (), columns, source=f"select {'null, ' * len(columns)} where false")


def values_step(node: Json, rows: PlanStep) -> PlanStep:
    selects = [PlanStep("project", len(row), (rows,), formulas_of(row)) for row in node["expressions"]]
    return PlanStep("union", selects[0].width, tuple(selects), selects[0].formulas)


def project_step(node: Json, rows: PlanStep) -> PlanStep:
    formulas = formulas_of(node["expressions"])
    if rows.kind == "aggregate" and any(SCALAR_ERROR in formula.sql for formula in formulas):
        rows = replace(rows, summaries=tuple(replace(summary, is_sole=True) for summary in rows.summaries))
    return PlanStep("project", len(formulas), (rows,), formulas)


def join_step(node: Json, left: PlanStep, right: PlanStep) -> PlanStep:
    kind = node.get("join_type", "INNER").lower()
    conditions = [formula_of(node["condition"])] if "condition" in node else []
    for each in node.get("conditions") or ():
        sides = [formula_of(each["left"])]
        if each.get("right"):
            sides.append(formula_of(each["right"]).shifted(left.width))
        conditions.append(Formula(OPERATORS[each["comparison"]], "BOOLEAN", tuple(sides)) if sides[1:] else sides[0])
    width = left.width + {"mark": 1, "semi": 0, "anti": 0}.get(kind, right.width)
    if kind == "inner":
        return filtered(PlanStep(kind, width, (left, right)), conditions)
    return PlanStep(kind, width, (left, right), tuple(part for each in conditions for part in each.conjuncts))


def aggregate_step(node: Json, rows: PlanStep) -> PlanStep:
    groups, summaries = formulas_of(node.get("groups")), tuple(map(summary_of, node.get("expressions") or ()))
    if len(node.get("grouping_sets") or ()) > 1 or node.get("grouping_functions"):
        raise Unreadable("it uses ROLLUP, CUBE or GROUPING SETS", "Write a GROUP BY for each, joined by UNION ALL")
    return PlanStep("aggregate", len(groups) + len(summaries), (rows,), groups, summaries)


def distinct_step(node: Json, rows: PlanStep) -> PlanStep:
    targets = formulas_of(node["distinct_targets"])
    if node["distinct_type"] == "DISTINCT" and [each.index for each in targets] == list(range(rows.width)):
        return PlanStep("aggregate", rows.width, (rows,), targets)
    numbering = row_numbers(sort_keys((node.get("order_by") or {}).get("orders")), targets)
    return PlanStep("sort", rows.width, (numbered_between(rows, 1, 1, numbering),))


def window_step(node: Json, rows: PlanStep) -> PlanStep:
    summaries = tuple(map(summary_of, node["expressions"]))
    return PlanStep("window", rows.width + len(summaries), (rows,), (), summaries)


def union_step(node: Json, *inputs: PlanStep) -> PlanStep:
    return PlanStep("union", inputs[0].width, inputs)


def set_difference(node: Json, left: PlanStep, right: PlanStep) -> PlanStep:
    """EXCEPT and INTERSECT. DuckDB puts a DISTINCT above them."""
    if node["setop_all"] or left.kind != "project":
        raise Unreadable("it uses EXCEPT ALL or INTERSECT ALL", "Use NOT EXISTS or EXISTS")
    sides = [column_at(index, each.type) for index, each in enumerate(left.formulas)]
    same = tuple(Formula("is not distinct from", "BOOLEAN", (side, side.shifted(left.width))) for side in sides)
    return PlanStep("anti" if node["type"] == "LOGICAL_EXCEPT" else "semi", left.width, (left, right), same)


def sort_step(node: Json, rows: PlanStep) -> PlanStep:
    return PlanStep("sort", rows.width, (rows,), orders=sort_keys(node["orders"]))


def kept_rows(node: Json) -> tuple[int, int]:
    """The first and the last row that a LIMIT keeps."""
    ends = [node["offset_val"], node["limit_val"]]
    if any(end["type"] not in ("UNSET", "CONSTANT_VALUE") for end in ends):
        raise Unreadable("it has a LIMIT that is not a plain number", "Write the number")
    offset, count = (end["constant_integer"] if end["type"] != "UNSET" else None for end in ends)
    return (offset or 0) + 1, (offset or 0) + (MAX_EXPANSION if count is None else count)


def unnest_step(node: Json, rows: PlanStep) -> PlanStep:
    items = tuple(Formula("unnest", type_of(e["return_type"]), (formula_of(e["child"]),)) for e in node["expressions"])
    return PlanStep("unnest", rows.width + len(items), (rows,), items)


STEP_MAKERS: dict[str, Callable[..., PlanStep]] = {
    "GET": scan_step,
    "DUMMY_SCAN": one_row,
    "EMPTY_RESULT": no_rows,
    "EXPRESSION_GET": values_step,
    "PROJECTION": project_step,
    "FILTER": lambda node, rows: filtered(rows, formulas_of(node["expressions"])),
    **dict.fromkeys(("COMPARISON_JOIN", "ANY_JOIN", "CROSS_PRODUCT"), join_step),
    "AGGREGATE_AND_GROUP_BY": aggregate_step,
    "DISTINCT": distinct_step,
    "WINDOW": window_step,
    "UNION": union_step,
    **dict.fromkeys(("EXCEPT", "INTERSECT"), set_difference),
    "ORDER_BY": sort_step,
    "LIMIT": lambda node, rows: limited(rows, *kept_rows(node)),
    "UNNEST": unnest_step,
}
