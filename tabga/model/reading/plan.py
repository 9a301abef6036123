"""Turns DuckDB's bound plan into `operators`. Only this file knows the keys of its JSON."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any, TypeAlias

from tabga.database import identifier, literal
from tabga.model.graph import Unreadable
from tabga.model.reading.columns import MAX_EXPANSION
from tabga.model.reading.formulas import Formula, column_at, constant_of
from tabga.model.reading.operators import (
    ROW_COUNT,
    PlanStep,
    SortKey,
    Summary,
    counted_up_to,
    filtered,
    limited,
    numbered_between,
    row_numbers,
)

Json: TypeAlias = dict[str, Any]

MARKER = "_tabga_single_"
"""A text that starts with this, and is cast to a type, stands for a single value of the candidate."""
SCALAR_ERROR = "More than one row returned by a subquery"
OPERATORS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_DISTINCT_FROM": "is distinct from",
    "COMPARE_NOT_DISTINCT_FROM": "is not distinct from",
    "CONJUNCTION_AND": "and",
    "CONJUNCTION_OR": "or",
    "OPERATOR_NOT": "not",
    "OPERATOR_IS_NULL": "is null",
    "OPERATOR_COALESCE": "coalesce",
    "OPERATOR_TRY": "try",
}
EPOCHS = {
    "DATE": "date '1970-01-01' + {}",
    "TIME": "time '00:00' + to_microseconds({})",
    "TIMESTAMP": "make_timestamp({}::bigint)",
}
FRAME_ENDS = {
    "UNBOUNDED_PRECEDING": "unbounded preceding",
    "UNBOUNDED_FOLLOWING": "unbounded following",
    "CURRENT_ROW": "current row",
    "EXPR_PRECEDING": "{} preceding",
    "EXPR_FOLLOWING": "{} following",
}
OTHER_FORMS = "Use joins, GROUP BY and windows"
REFUSALS = {
    "RECURSIVE_CTE": ("WITH RECURSIVE", "A running sum or a running maximum over a window is read"),
    "ASOF_JOIN": ("ASOF JOIN", "Give each row the end of its span with lead(), and join on BETWEEN"),
    "POSITIONAL_JOIN": ("POSITIONAL JOIN", "Join on a key, or on row_number()"),
    "LATERAL_GET": ("a table function on each row", "Join a fixed range(), and filter it in WHERE"),
    "LAMBDA": ("a lambda or a list comprehension", "Use unnest() and an aggregate"),
    "SAMPLE": ("SAMPLE", "Take the sample in a derived table that uses no variable"),
}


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


def refusal(kind: str) -> Unreadable:
    part, advice = REFUSALS.get(kind, (kind.replace("_", " "), OTHER_FORMS))
    return Unreadable(f"it uses {part}", advice)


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


def summary_of(node: Json) -> Summary:
    name = node["qname"]["path"][-1] if "qname" in node else node["type"].removeprefix("WINDOW_").lower()
    call = Formula(name, type_of(node["return_type"]), formulas_of(node.get("children")))
    condition = node.get("filter") or node.get("filter_expr")
    is_distinct = node.get("aggregate_type") == "DISTINCT" or bool(node.get("distinct"))
    orders = sort_keys((node.get("order_bys") or {}).get("orders") or node.get("arg_orders"))
    summary = Summary(call, is_distinct, formula_of(condition) if condition else None, orders)
    if "start" not in node:
        return summary
    if node["ignore_nulls"] or node["exclude_clause"] != "NO_OTHER":
        raise Unreadable(
            "a window has IGNORE NULLS or EXCLUDE", "Filter the rows first, or subtract the row's own value"
        )
    ends = node["start"], node["end"]
    unit = next((unit for unit in ("ROWS", "GROUPS") if any(end.endswith(unit) for end in ends)), "RANGE")
    first, last = (FRAME_ENDS[end.removesuffix(f"_{unit}")] for end in ends)
    offsets = formulas_of([node[key] for key in ("start_expr", "end_expr") if node.get(key)])
    frame = f"{unit.lower()} between {first} and {last}"
    partitions, orders = formulas_of(node.get("partitions")), sort_keys(node.get("orders"))
    return replace(summary, partitions=partitions, window_orders=orders, frame=frame, offsets=offsets)


def sort_keys(orders: list[Json] | None) -> tuple[SortKey, ...]:
    directions = {"ASCENDING": "asc", "DESCENDING": "desc"}
    return tuple(
        SortKey(formula_of(order["expression"]), f"{directions[order['type']]} {order['null_order'].lower()}")
        for order in orders or ()
    )


def formulas_of(nodes: list[Json] | None) -> tuple[Formula, ...]:
    return tuple(map(formula_of, nodes or ()))


def formula_of(node: Json) -> Formula:
    kind = node["type"]
    if kind == "VALUE_CONSTANT":
        return constant_of(value_sql(node["value"], node["value"]["type"]), type_of(node["value"]["type"]))
    type_ = type_of(node["return_type"]) if "return_type" in node else "BOOLEAN"
    if kind == "BOUND_REF":
        return column_at(node["index"], type_)
    if kind == "CASE_EXPR":
        checks = [check[key] for check in node["case_checks"] for key in ("when_expr", "then_expr")]
        return Formula("case", type_, formulas_of([*checks, node["else_expr"]]))
    arguments = formulas_of(node.get("children"))
    if kind == "OPERATOR_CAST":
        if MARKER in arguments[0].text and arguments[0].name == "constant":
            return Formula("single", type_, text=node["children"][0]["value"]["value"].removeprefix(MARKER))
        return Formula("try_cast" if node["function_data"]["try_cast"] else "cast", type_, arguments)
    if kind in OPERATORS:
        return Formula(OPERATORS[kind], type_, arguments)
    if kind == "BOUND_FUNCTION":
        return Formula(node["qname"]["path"][-1], type_, arguments)
    return rewritten(kind, arguments)


def rewritten(kind: str, arguments: tuple[Formula, ...]) -> Formula:
    """The tests that can be said with simpler ones."""

    def test(name: str, *parts: Formula) -> Formula:
        return Formula(name, "BOOLEAN", parts)

    if kind == "OPERATOR_IS_NOT_NULL":
        return test("not", test("is null", *arguments))
    if kind in ("COMPARE_IN", "COMPARE_NOT_IN"):
        found = test("or", *(test("=", arguments[0], option) for option in arguments[1:]))
        return found if kind == "COMPARE_IN" else test("not", found)
    if kind == "COMPARE_BETWEEN":
        value, low, high = arguments
        return test("and", test(">=", value, low), test("<=", value, high))
    raise refusal(kind)


def type_of(node: Json) -> str:
    kind, details = node["id"], node.get("type_info") or {}
    if kind == "DECIMAL":
        return f"DECIMAL({details['width']},{details['scale']})"
    if kind in ("LIST", "ARRAY"):
        return f"{type_of(details['child_type'])}[]"
    if kind in ("STRUCT", "TUPLE"):
        fields = enumerate(details["child_types"])
        spelled = (f"{identifier(field['first'] or f'v{index}')} {type_of(field['second'])}" for index, field in fields)
        return f"STRUCT({', '.join(spelled)})"
    if kind == "ENUM" or details.get("collation"):
        raise Unreadable("it uses an ENUM or COLLATE", "Use plain text")
    return "BOOLEAN" if kind == "NULL" else str(kind)


def value_sql(node: Json, type_node: Json) -> str:
    kind, value = type_node["id"], node.get("value")
    if isinstance(value, dict) and "upper" in value:
        value = value["upper"] * 2**64 + value["lower"]
    if node["is_null"]:
        text = "null"
    elif kind == "DECIMAL":
        text = literal(format(Decimal(f"{value}e-{type_node['type_info']['scale']}"), "f"))
    elif kind in EPOCHS:
        text = EPOCHS[kind].format(value)
    elif kind == "INTERVAL" and isinstance(value, dict):
        text = literal(f"{value.get('months', 0)} months {value.get('days', 0)} days {value.get('micros', 0)} us")
    elif kind == "LIST" and isinstance(value, dict):
        items = (value_sql(item, type_node["type_info"]["child_type"]) for item in value["children"])
        text = f"[{', '.join(items)}]"
    elif kind in ("VARCHAR", "BOOLEAN", "DOUBLE", "FLOAT") or "INT" in kind:
        text = literal(value)
    else:
        raise Unreadable(f"it has a constant of type {kind}", "Put it in a table")
    return f"({text})::{type_of(type_node)}"
