"""Small random problems, with queries of every form that the model reads, and all their candidates."""

import random
from itertools import product

import numpy as np
import polars as pl

import tabga

ROWS = 3
SAMPLES = 150
"""A space with reals is stood for by this many candidates."""
DAYS = [np.datetime64(f"2031-03-0{day}").item() for day in (3, 4, 7)]

VARIABLES = [
    # The keys, how to read it as a number, and conditions on it.
    ({"type": "bool"}, ["@::int"], ["@", "not @"]),
    ({"type": "bool", "count": {"min": 1, "max": 2}}, ["@::int"], ["@"]),
    ({"type": "bool", "fixed": "pin"}, ["@::int"], ["@"]),
    ({"type": "int", "min": 0, "max": 2}, ["@"], ["@ > 0", "@ = 1", "@ in (0, 2)"]),
    ({"type": "int", "min": -1, "max": 1}, ["@"], ["@ < 0", "@ <> 0"]),
    ({"type": "int", "min": 0, "max": "id", "fixed": "pin"}, ["@"], ["@ = id"]),
    ({"type": "int", "min": -3, "max": 7, "step": 5}, ["@"], ["@ between 0 and 5"]),
    ({"type": "real", "min": 0, "max": 0.5, "step": 0.25}, ["@"], ["@ >= 0.25"]),
    ({"type": "real", "min": 0.1, "max": 0.3, "step": 0.1}, ["@"], ["@ = 0.3"]),
    ({"type": "choice", "values": list("abc")}, ["(ascii(@) - 97)"], ["@ = kind", "@ <> 'c'", "@ < 'b'"]),
    ({"type": "choice", "values": [4, -1, 2]}, ["@"], ["@ > 0"]),
    ({"type": "choice", "values": DAYS}, ["(@ - date '2031-03-03')"], ["@ > date '2031-03-03'"]),
    ({"type": "order"}, ["@"], ["@ = 1", "@ <= id"]),
    ({"type": "order", "fixed": "place"}, ["@"], ["@ > 1"]),
]
REALS = [
    ({"type": "real", "min": 0, "max": 4}, ["@"], ["@ > 0", "@ <= 1.5"]),
    ({"type": "real", "min": -2, "max": "w"}, ["@"], ["@ < 0"]),
    ({"type": "real", "min": 0.01, "max": 10, "log": True}, ["@"], ["@ > 1"]),
    ({"type": "share", "total": 4}, ["@"], ["@ >= 1"]),
    ({"type": "share", "count": {"max": 2}, "min": 0.2}, ["@"], ["@ > 0"]),
]
SINGLES = [
    {"type": "int", "min": 0, "max": 1},
    {"type": "choice", "values": [0.5, -2.0]},
    {"type": "int", "min": -1, "max": 1},
]

NUMBERS = [
    *("N + N", "N - N", "N * K", "V * K", "V * V", "abs(N - K)", "greatest(N, N)", "least(N, K)", "N / 4", "-(N)"),
    *("case when C then N else N end", "case when C then N end", "if(C, K, 0)", "coalesce(N, K)", "nullif(N, 1)"),
    *("(C)::int", "floor(N / 2)", "ceil(N / 4)", "round(N / 2)", "pow(V, 2)", "sign(N)", "K / N", "N / nullif(V, 0)"),
    *("floor(V)::bigint // 2", "floor(V + V)::bigint % 3", "V * s"),
]
CONDITIONS = ["(C and C)", "(C or C)", "not (C)", "N > N", "N <= K", "N = N", "N is null", "N is distinct from N"]
AGGREGATES = [
    *("sum(N)", "sum(N)", "sum(N)", "count(*)", "count(N)", "min(N)", "max(N)", "avg(N)", "count(distinct V)"),
    *("sum(N) filter (C)", "count(*) filter (C)", "max(N) filter (C)", "bool_or(C)::int", "bool_and(C)::int"),
    *("count_if(C)", "sum(distinct V)", "var_pop(V)", "stddev(V)", "product(V)", "arg_max(N, id)"),
]
TOTALS = ["A", "A", "A", "A - A", "abs(A - K)", "coalesce(A, K)", "greatest(A, K)", "A / A", "(A > K)::int", "A * s"]
WINDOWS = [
    *("sum(N) over (order by id)", "max(N) over (order by id)", "lag(N) over (order by id)", "sum(N) over ()"),
    *("lead(N, 1, 0) over (partition by kind order by id)", "row_number() over (order by G, id)"),
    *("sum(N) over (order by id rows between 1 preceding and 1 following)", "rank() over (order by G)"),
    *("sum(N) over (order by G, id rows unbounded preceding)", "count(*) over (partition by G)"),
    *("lead(w) over (order by G, id)", "dense_rank() over (order by G desc)", "first_value(N) over (order by G, id)"),
    *("min(N) over (order by id range between 1 preceding and current row)", "avg(N) over (partition by kind)"),
]
SOURCES = [
    *("t", "t", "t", "(from t where C)", "(from t where C)", "(from t where C union all from t where C)"),
    "(select t.* replace (z as w) from t join links on u = id where C)",
    "(select t.* replace (z as w) from links left join (from t where C) t on v = id)",
    "(select t.* replace (z as w) from (from t where C) t full join links on u = id and z > 1)",
    "(select t.* replace (t.w + o.n as w) from t join (select G as g, N as n from t) o on G = o.g)",
    "(select t.* replace (o.n as w) from t left join (select id as i, N as n from t where C) o on o.i = id + 1)",
    "(select t.* from t, (select id as i, N as n from t where C) o where o.i < id and N >= o.n)",
    "(from t where exists (from (select id as i, N as n from t) o where o.i <> id and o.n > w))",
    "(from t where not exists (from (select kind as k from t where C) o where o.k = kind))",
    "(from t where C or exists (from t where C))",
    "(from t order by G, id limit 2)",
    "(from t a where w > (select count(*) from t where kind = a.kind and C))",
    "(from t where N in (select N from t where C))",
    "(from t where w not in (select N from t where C))",
    "(from t where N >= (select A from t))",
    "(select * replace ((select sum(o.n) from (select id as i, N as n from t) o where o.i <= id) as w) from t)",
    "(select * replace (W as w) from t)",
    "(select * replace (W as w) from t)",
    "(select * replace (W as w) from t where C)",
    "(from t where C except from t where C)",
]
SCALARS = [
    *("select T from S", "select T from S", "select sum(w) from S", "select sum(w * id) + A from S"),
    "select O(n) from (select T as n from S group by G)",
    "select max(n) - min(n) from (select A as n from S group by G)",
    "select count(*) from (select G from S group by all having A > K)",
    "with q as (select kind, A as n from S group by kind) select (select O(n) from q) + (select count(*) from q)",
    "select O(value) from (unpivot (select N as one, N as other from S) on one, other)",
]
LIMITS = [
    ("select T from S", {}),
    ("select count(*) from S where C", {"max": 0}),
    ("select id, N as value from S", {}),
    ("select G as g, T as value from S group by all", {}),
    ("select kind, A as value from S group by kind", {"per": "kinds"}),
    ("select kind, A as value from S group by kind", {"per": "kinds", "max": "cap"}),
    ("select id, N as value, N as cap from S", {"max": "cap"}),
    ("select id, N as value, N as need from t", {"min": "need"}),
]


class Writer:
    """Fills in the capital letters of a template."""

    def __init__(self, rng, variables):
        self.rng = rng
        self.values = [text.replace("@", name) for name, (_, texts, _) in variables.items() for text in texts]
        self.tests = [text.replace("@", name) for name, (_, _, texts) in variables.items() for text in texts]
        listed = [name for name, kind in variables.items() if kind not in REALS]
        self.group = rng.choice(["kind", *listed, *listed])

    def options(self, letter, depth):
        is_leaf = self.rng.random() < 0.45 + 0.2 * depth
        return {
            "N": ["V", "V", "V", "w", "V * w", "V * p"] if is_leaf else NUMBERS,
            "C": self.tests if is_leaf else CONDITIONS,
            "V": self.values,
            "K": ["0", "1", "2", "3", "-1", "1.5"],
            "G": [self.group],
            "O": ["sum", "min", "max"],
            "A": AGGREGATES,
            "T": TOTALS,
            "W": WINDOWS,
            "S": SOURCES,
        }[letter]

    def __call__(self, template, depth=0):
        return "".join(self.filled(letter, depth) if letter.isupper() else letter for letter in template)

    def filled(self, letter, depth):
        text = self(self.rng.choice(self.options(letter, depth)), depth + (letter in "NC"))
        return f"({text})" if letter in "NCK" and not text.isalnum() else text


def limit(rng, write):
    sql, keys = rng.choice(LIMITS)
    bound = rng.choice([0, 0, 1, 1, 2, 3, 5, 0.5, 2.5, -1])
    bounds = rng.choice([{"min": bound}, {"max": bound}, {"max": bound}, {"equals": bound}, {"min": 0, "max": 3}])
    if "value" in sql and "per" not in keys:  # Rows that come and go need bounds that a missing row meets.
        bounds = {"max": abs(bound)}
    tolerance = {"tolerance": 0.3} if rng.random() < 0.15 else {}
    return {"sql": write(sql), **({} if keys.keys() & {"min", "max"} else bounds), **keys, **tolerance}


def random_problem(seed, count=4):
    """It has `count` objectives and as many constraints."""
    rng = random.Random(seed)
    variables = {"x": rng.choice(VARIABLES + REALS), "y": rng.choice(VARIABLES[:3] + VARIABLES[-2:])}
    write = Writer(rng, variables)
    rows = {
        "id": range(1, ROWS + 1),
        "kind": rng.choices("ab", k=ROWS),
        "w": rng.choices([0, 1, 2, 3, 5], k=ROWS),
        "p": rng.choices([0.25, -0.5, 1.5, 2.0], k=ROWS),
        "pin": [None, 1, None],
        "place": [None, 2, None],
    }
    tables = {
        "cells": pl.DataFrame(rows),
        "t": {"sql": "select id, kind, w, p, x, y from cells"},
        "links": pl.DataFrame({"u": [1, 1, 2, 4], "v": [2, 3, 3, 1], "z": rng.choices([1, 2, 4], k=4)}),
        "kinds": pl.DataFrame({"kind": ["a", "b", "c"], "cap": rng.choices([0, 1, 2, 4], k=3)}),
    }
    return tabga.Problem(
        tables=tables,
        variables={name: {**keys, "per": "cells"} for name, (keys, _, _) in variables.items()}
        | {"s": rng.choice(SINGLES)},
        objectives={f"o{n}": {"minimize": f"({write(rng.choice(SCALARS))}) + 0 * s"} for n in range(count)},
        constraints={f"c{n}": limit(rng, write) for n in range(count)},
    )


def all_codes(space):
    """Every valid candidate, or with reals a sample in which many cells are at a bound."""
    rng = np.random.default_rng(0)
    if np.prod(space.levels, dtype=float) < 10**5:
        codes = np.array(list(product(*map(range, space.levels))))
    else:
        uniform = np.clip(rng.uniform(-0.3, 1.3, (SAMPLES, len(space.levels))), 0, 1)
        codes = np.rint(uniform * (space.levels - 1)).astype(np.int64)
    return np.unique(space.repair_codes(codes, lambda count: rng.random((len(codes), count))), axis=0)
