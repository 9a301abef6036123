"""SQL's functions of numbers, as nodes."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

import numpy as np

from tabga.model import algebra, logic
from tabga.model.algebra import apply, away_from_zero, ceiling, is_positive, is_zero, product, quotient, subtract
from tabga.model.graph import FALSE, TRUE, Graph, Unreadable
from tabga.model.operations import ABS, ASIN, ATAN, EXPONENTIAL, FLOOR, LN, POWER, SIN, TANH
from tabga.model.reading.columns import (
    Attribute,
    Computed,
    Relation,
    each_both,
    each_either,
    each_not,
    is_plain,
    per_group,
    per_row,
)
from tabga.model.reading.conversions import as_numbers, stacked, truth
from tabga.model.reading.formulas import Formula, held_type
from tabga.model.reading.workbench import Workbench
from tabga.table import Ints

NodeMaker = Callable[..., int]
"""Takes the graph, and a node for each argument."""


def unary(operation: int, parameter: float = 0, factor: float = 1, offset: float = 0) -> NodeMaker:
    """factor * operation(x) + offset"""
    return lambda graph, x: graph.scaled(apply(graph, operation, x, parameter), factor, offset)


def power(graph: Graph, base: int, exponent: int) -> int:
    if graph.is_constant(exponent):
        return apply(graph, POWER, base, graph.low[exponent])
    return apply(graph, EXPONENTIAL, product(graph, exponent, apply(graph, LN, base)))


def cosine(graph: Graph, x: int) -> int:
    return apply(graph, SIN, graph.scaled(x, 1, math.pi / 2))


def hyperbolic(graph: Graph, x: int, sign: float) -> int:
    return graph.sum([(apply(graph, EXPONENTIAL, x), 0.5), (apply(graph, EXPONENTIAL, graph.scaled(x, -1)), sign / 2)])


def logarithm(graph: Graph, *nodes: int) -> int:
    base = nodes[0] if len(nodes) == 2 else graph.constant(10)
    return quotient(graph, apply(graph, LN, nodes[-1]), apply(graph, LN, base))


def rounded(graph: Graph, x: int, digits: int = FALSE) -> int:
    unit = power(graph, graph.constant(10), digits)
    return quotient(graph, away_from_zero(graph, product(graph, x, unit), 0.5), unit)


def whole_quotient(graph: Graph, x: int, y: int) -> int:
    """Half a unit is added to whole numbers, so that a multiple of `y` is no tie."""
    if graph.whole[x] and graph.whole[y] and graph.is_constant(y) and graph.low[y]:
        return away_from_zero(graph, quotient(graph, x, y), 0.5 / abs(graph.low[y]))
    return away_from_zero(graph, quotient(graph, x, y), 0)


def remainder(graph: Graph, x: int, y: int) -> int:
    return subtract(graph, x, product(graph, y, whole_quotient(graph, x, y)))


def sign(graph: Graph, x: int) -> int:
    return subtract(graph, is_positive(graph, x), is_positive(graph, graph.scaled(x, -1)))


def is_negative(graph: Graph, x: int) -> int:
    return is_positive(graph, graph.scaled(x, -1))


def has_no_logarithm(graph: Graph, *nodes: int) -> int:
    return logic.any_of(graph, [logic.negation(graph, is_positive(graph, node)) for node in nodes])


def has_no_power(graph: Graph, base: int, exponent: int) -> int:
    if not graph.is_constant(exponent):
        return has_no_logarithm(graph, base)
    at_zero = is_zero(graph, base) if graph.low[exponent] < 0 else FALSE
    return logic.any_of(graph, [at_zero, FALSE if graph.whole[exponent] else is_negative(graph, base)])


def is_past_one(graph: Graph, x: int) -> int:
    return is_positive(graph, graph.scaled(apply(graph, ABS, x), 1, -1))


def divides_by_zero(graph: Graph, x: int, y: int) -> int:
    return is_zero(graph, y)


FUNCTIONS: dict[str, tuple[NodeMaker, NodeMaker | None]] = {
    "+": (lambda graph, *nodes: graph.sum((node, 1.0) for node in nodes), None),
    "-": (lambda graph, *nodes: subtract(graph, *(FALSE, *nodes)[-2:]), None),
    "*": (product, None),
    "/": (quotient, divides_by_zero),
    "//": (whole_quotient, divides_by_zero),
    **dict.fromkeys(("%", "mod"), (remainder, divides_by_zero)),
    **dict.fromkeys(("pow", "power", "^", "**"), (power, has_no_power)),
    **dict.fromkeys(("abs", "@"), (unary(ABS), None)),
    **dict.fromkeys(("ceil", "ceiling"), (ceiling, None)),
    **dict.fromkeys(("log", "log10"), (logarithm, has_no_logarithm)),
    "log2": (unary(LN, factor=1 / math.log(2)), has_no_logarithm),
    "ln": (unary(LN), has_no_logarithm),
    "exp": (unary(EXPONENTIAL), None),
    "sqrt": (unary(POWER, 0.5), is_negative),
    "floor": (unary(FLOOR), None),
    "round": (rounded, None),
    "trunc": (partial(away_from_zero, offset=0), None),
    "sign": (sign, None),
    "sin": (unary(SIN), None),
    "cos": (cosine, None),
    "tan": (lambda graph, x: quotient(graph, apply(graph, SIN, x), cosine(graph, x)), None),
    "asin": (unary(ASIN), is_past_one),
    "acos": (unary(ASIN, factor=-1, offset=math.pi / 2), is_past_one),
    "atan": (unary(ATAN), None),
    "sinh": (partial(hyperbolic, sign=-1), None),
    "cosh": (partial(hyperbolic, sign=1), None),
    "tanh": (unary(TANH), None),
    "radians": (lambda graph, x: graph.scaled(x, math.pi / 180), None),
    "degrees": (lambda graph, x: graph.scaled(x, 180 / math.pi), None),
}
"""Each function's node, and the flag that its arguments are out of its domain."""
COMPARISONS = {
    ">": (True, False, False),
    "<": (False, True, False),
    "<=": (True, False, True),
    ">=": (False, True, True),
    **dict.fromkeys(("<>", "is distinct from"), (True, True, False)),
    **dict.fromkeys(("=", "is not distinct from"), (True, True, True)),
}
"""Whether each asks if the left is above the right, if it is below, and whether it then denies that."""


def knows(formula: Formula, arguments: Sequence[Attribute]) -> bool:
    is_numeric = all(held_type(each.type) != "VARCHAR" for each in (formula, *formula.arguments))
    is_known = formula.name in (*FUNCTIONS, *COMPARISONS, "cast", "try_cast", "greatest", "least")
    return is_numeric and is_known and (formula.name != "trunc" or len(arguments) == 1)


def is_linear(formula: Formula, arguments: Sequence[Attribute]) -> bool:
    plain = list(map(is_plain, arguments))
    is_scaling = (formula.name == "*" and any(plain)) or (formula.name == "/" and plain[1])
    is_widening = "cast" in formula.name and (formula.type == "DOUBLE" or formula.arguments[0].type != "DOUBLE")
    return knows(formula, arguments) and (is_scaling or is_widening or formula.name in ("+", "-"))


def calculate(bench: Workbench, formula: Formula, rows: Relation) -> Attribute:
    """A function of the columns of `rows`."""
    graph, name = bench.graph, formula.name
    arguments = [as_numbers(graph, column) for column in rows.columns]
    if formula.type == "FLOAT":
        bench.note_doubt("it calculates in FLOAT, which rounds. Cast to DOUBLE")
    if name in COMPARISONS:
        return comparison(graph, name, *arguments)
    if name in ("cast", "try_cast"):
        return cast(bench, arguments[0], formula.arguments[0].type, formula.type)
    if name in ("greatest", "least"):
        members, joined = np.tile(np.arange(rows.height), len(arguments)), as_numbers(graph, stacked(graph, arguments))
        return extreme(graph, rows.height, members, each_not(graph, joined.null), joined.nodes, name == "greatest")
    function, is_undefined = FUNCTIONS["/" if name == "//" and held_type(formula.type) == "DOUBLE" else name]
    null = reduce(partial(each_either, graph), (argument.null for argument in arguments))
    nodes = [argument.nodes for argument in arguments]
    if is_undefined:
        doubt = None if name == "/" else f"{name} can be given a value outside its domain"
        bench.may_be_infinite |= bench.avoid(
            rows.given(each_not(graph, null)), per_row(is_undefined, graph, *nodes), doubt
        )
    return Computed(per_row(function, graph, *nodes), null)


def comparison(graph: Graph, name: str, left: Computed, right: Computed) -> Attribute:
    asks_above, asks_below, is_denied = COMPARISONS[name]
    lead, found = per_row(subtract, graph, left.nodes, right.nodes), np.full(len(left.nodes), FALSE)
    for test in [is_positive] * asks_above + [is_negative] * asks_below:
        found = each_either(graph, found, per_row(test, graph, lead))
    known = each_not(graph, each_either(graph, left.null, right.null))
    answers = [each_both(graph, known, found), each_both(graph, known, each_not(graph, found))]
    if "distinct" in name:
        answers[1] = each_either(graph, answers[1], each_both(graph, left.null, right.null))
        answers[0] = each_not(graph, answers[1])
    return truth(graph, answers[is_denied], answers[not is_denied] if (known != TRUE).any() else None)


def cast(bench: Workbench, numbers: Computed, old: str, new: str) -> Attribute:
    graph = bench.graph
    if new == "BOOLEAN":
        return comparison(graph, "<>", numbers, Computed.of(np.full(len(numbers.nodes), FALSE)))
    if decimals(new) >= decimals(old) or all(graph.whole[node] for node in numbers.nodes.tolist()):
        return numbers
    if old in ("DOUBLE", "FLOAT"):
        bench.note_doubt("it casts a fraction, which takes a half to either side. Use round(), floor() or ceil()")
    digits = np.full(len(numbers.nodes), graph.constant(decimals(new)))
    return Computed(per_row(rounded, graph, numbers.nodes, digits), numbers.null)


def decimals(type_: str) -> float:
    if type_.startswith("DECIMAL"):
        return int(type_.rstrip(")").partition(",")[2])
    return math.inf if held_type(type_) == "DOUBLE" else 0


def extreme(graph: Graph, count: int, groups: Ints, flags: Ints, nodes: Ints, is_greatest: bool) -> Computed:
    """The greatest or least in each group of the nodes whose flags hold; NULL if none does."""
    side = 1 if is_greatest else -1

    @cache
    def lead(node: int, worst: float) -> int:
        return graph.scaled(node, side, -worst)

    def best(graph: Graph, flags: list[int], nodes: list[int]) -> int:
        worst = min((min(side * end for end in algebra.ends(graph, node)) for node in nodes), default=0.0)
        if math.isinf(worst) and set(flags) != {TRUE}:
            raise Unreadable("it takes the least or greatest of ratios that have no bound", "Keep each divisor above 0")
        worst = 0 if set(flags) == {TRUE} else worst
        leads = (product(graph, flag, lead(node, worst)) for flag, node in zip(flags, nodes, strict=True))
        return graph.scaled(algebra.maximum(graph, [*leads] or [FALSE]), side, side * worst)

    null = each_not(graph, per_group(logic.any_of, graph, count, groups, flags))
    return Computed(per_group(best, graph, count, groups, flags, nodes), null)
