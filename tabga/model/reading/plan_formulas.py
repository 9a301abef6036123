"""Turns the expressions of DuckDB's bound plan into `formulas`. Only this file and `plan` know its JSON."""

from dataclasses import replace
from decimal import Decimal
from typing import Any, TypeAlias

from tabga.database import identifier, literal
from tabga.model.graph import Unreadable
from tabga.model.reading.formulas import Formula, column_at, constant_of
from tabga.model.reading.operators import (
    SortKey,
    Summary,
)

Json: TypeAlias = dict[str, Any]

MARKER = "_tabga_single_"
"""A text that starts with this, and is cast to a type, stands for a single value of the candidate."""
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


def refusal(kind: str) -> Unreadable:
    part, advice = REFUSALS.get(kind, (kind.replace("_", " "), OTHER_FORMS))
    return Unreadable(f"it uses {part}", advice)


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
