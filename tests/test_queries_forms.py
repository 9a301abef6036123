"""A batch gives each candidate what plain DuckDB gives for that candidate alone."""

import re
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest

from tabga.database import Stream
from tabga.problem.problem import Problem
from tabga.scoring.scorer import Scorer

ITEMS = pl.DataFrame(
    {
        "id": [3, 1, 4, 8, 5, 2, 7, 6],
        "kind": list("abcabcab"),
        "weight": [5, 3, 5, 8, 3, 9, 1, 5],
        "price": [0.1, 2.7, 3.3, 0.7, 11.9, 4.1, 6.3, 1.9],
        "rowid": [1, 1, 1, 2, 2, 2, 3, 3],
    }
)
LINKS = pl.DataFrame({"u": [1, 1, 2, 3, 4, 5, 6, 7, 8], "v": [2, 3, 3, 4, 8, 6, 7, 8, 1], "w": range(1, 10)})
VARIABLES = {
    "take": {"type": "bool", "per": "items"},
    "position": {"type": "order", "per": "items"},
    "amount": {"type": "int", "per": "items", "min": 0, "max": 3},
    "rare": {"type": "int", "per": "items", "min": 0, "max": 2000},
    "x": {"type": "real", "min": -1, "max": 2},
    "k": {"type": "int", "min": 0, "max": 4},
}
NONE = "where take and amount = 3"
"""Keeps no row for a third of the candidates."""

BATCHED = [
    "select sum(price) from items where take; -- a comment",
    "select sum(price * amount) / avg(price) + sum(weight) // 2 + sum(take) from items",
    "select sum(distinct price) filter (take) from items",
    "select sum(rowid * amount) + sum(id) from items",
    *(
        f"select {total} from items {NONE}"
        for total in (
            *("count(*)", "count(distinct kind)", "coalesce(max(price), -1)", "product(price)"),
            "coalesce(count_if(weight > 3), -1)",
            *("median(price)", "stddev(price)", "bool_or(weight > 4)", "count(*) + 1", "sum(price) is null"),
            *("approx_count_distinct(kind)", "entropy(kind)", "regr_count(price, weight)", "geomean(price)"),
            *("cardinality(histogram(kind))", "len(list(id order by id))", "wavg(price, weight)"),
        )
    ),
    f"select count(*) from items {NONE} having count(*) = 0",
    f"select max(n) from (select count(*) n from items {NONE} union all select -1)",
    f"select count(*) from (select count(*) from items {NONE} group by kind)",
    "select sum(w) from links join items a on a.id = u join items b on b.id = v where a.take <> b.take",
    "select sum(w) from links, items a, items b where a.id = u and b.id = v and a.amount < b.amount",
    f"select count(*) - count(id) from links left join (from items {NONE}) on id = u",
    f"select count(*) + count(id) from (from items {NONE}) right join links on id = u",
    f"select count(*) + count(id) + count(u) from (from items {NONE}) full join (from links where w > 4) on id = u",
    "select count(*) from (from items where take) a full join (from items where amount > 1) b using (kind)",
    "select count(*) from links anti join (from items where take) on id = u",
    "select count(*) from links semi join (from items where take) on id = u",
    "select count(*) from links where not exists (select * from items where take and id = u)",
    "select count(*) from links where u not in (select nullif(id, 4) from items where take)",
    f"select count(*) from links where w > all (select weight from items {NONE})",
    "select sum((select count(*) from items b where b.take and b.position < a.position)) from items a",
    "select sum(n) from items a, lateral (select count(*) n from links where u = a.id and a.take)",
    "select count(*) from (select kind from items where take intersect select kind from items where amount > 1)",
    "select count(*) from (select weight from items except all select weight from items where take)",
    "select count(*) from (select kind from items where take union select 'z')",
    "select count(*) from (select id from items where take union all by name select 1 as other)",
    "select max(total) from (select kind, sum(price) total from items where take group by all)",
    "with items as (from items where take) select sum(price) from items",
    "with t as materialized (from items where take) select (select count(*) from t) * (select min(id) from t)",
    "with recursive r(n) as (select 1 union select v from r, links, items where u = n and id = v and take) "
    "select count(*) from r",
    "select sum(abs(d)) from (select price - lag(price) over (order by position) d from items)",
    "select sum(d * id) from (select id, lead(id, 2, 0) over w d from items window w as (order by -position))",
    "select max(s) from (select sum(price) over (order by position rows 2 preceding) s from items)",
    "select sum(s * id) from (select id, sum(weight) over (order by amount) s from items)",
    "select sum(r * id) from (select id, rank() over (order by amount) r from items)",
    "select sum(price) from (from items qualify row_number() over (partition by kind order by position) = 1)",
    "select ifnull(sum(price), -1) from (from items where take order by position limit 2 offset 1)",
    "select sum(id) from (select id, -position as weight from items order by weight limit 3)",
    "select sum(amount) from (select amount from items order by 1 desc limit 3)",
    "select sum(price) from (select distinct on (kind) * from items order by kind, position)",
    "select arg_max(price, position) + first(id order by position) from items",
    "select sum(w * l[u]) from links, (select list(amount order by id) l from items)",
    "select hash(string_agg(kind, '' order by position)) % 1000 from items",
    "select sum(n) from (select any_value(rowid) n from items where take group by rowid)",
    "select (array(select id from items order by position))[2]",
    "select sum(n * amount) from items join (select u as id, row_number() over () n from links) using (id)",
    "select sum(amount) * (select w from links limit 1) from items",
    "select sum(n) from (select unnest(range(amount)) n from items)",
    "select sum(n) from items, range(amount) r(n)",
    "select a - b from (pivot (select kind, amount from items) on kind in ('a', 'b') using sum(amount))",
    "select sum(value) from (unpivot (select amount, position from items where take) on amount, position)",
    'select "sum(price)" from (select sum(price) from items where take)',
    "2*x*x - 3",
    "x > 0 and k < 3",
    "select sum(x) + max(k) + count(*) filter (x > 0) from items where take",
    "select sum(x) from links",
    "select sum(price * x) from items having k > 1",
    "select list_sum([n * x for n in [1, 2]])",
    "select count(*) from range(k)",
    "select sum(x) over () from links where w = 1",
]
TIED = [
    f"select {total}".replace("KEY", key)
    for key in ("amount", "rare")
    for total in (
        "sum(d * id) from (select id, lag(price) over (order by KEY) d from items)",
        "sum(s * id) from (select id, sum(price) over (order by KEY rows 1 preceding) s from items)",
        "sum(price) from (from items qualify row_number() over (order by KEY) <= 4)",
        "sum(price) from (from items order by KEY limit 4)",
        "sum(price) from (select distinct on (kind) * from items order by kind, KEY)",
        "arg_max(price, KEY) from items",
        "last(price order by KEY) from items",
        "list(id order by KEY)[4] from items",
    )
] + ["select any_value(price) from items where take"]
ALONE = [
    "select sum(abs(d)) from (select price - lag(price) over () d from (from items order by position))",
    "select sum(n * id) from (select id, row_number() over () n from (from items order by position))",
    "select sum(price) from (from (from items order by position) limit 3)",
    "select list(id)[3] from (from items order by position)",
    "select sum(price) from (select distinct on (kind) * from items where take)",
    "select sum(price) from (from items order by position limit k + 1)",
    "select sum(price) from (from items order by position limit 50%)",
    "select sum(price * w) from (from items order by position) positional join links",
    "select sum(price * w) from links asof join items on w >= position",
    "select sum(price * amount) from (from items using sample 4 rows (reservoir, 1))",
    "select sum(n * id) from (select list(id order by position) l from items), unnest(l) with ordinality t(id, n)",
    f"select count(*) from (select kind, count(*) from items {NONE} group by rollup (kind))",
    "select mode(amount // 4) from items",
    "select quantile_cont(price, (x + 1) / 3) from items",
]


GROUPS = {"batched": BATCHED, "tied": [sql for sql in TIED if "rare" in sql], "alone": ALONE}
GROUPS["always tied"] = [sql for sql in TIED if "rare" not in sql]
COUNT = 300
"""DuckDB keeps the order of a sorted subquery up to 256 candidates, and loses it above."""
CHECKED = [*range(0, COUNT, 37), COUNT - 1]


def sampled(count, **words):
    problem = Problem(tables={"items": ITEMS, "links": LINKS}, variables=VARIABLES, **words)
    noise = np.random.default_rng(1).random
    return Scorer(problem), problem.space.sample(lambda cells: noise((count, cells)))


@cache
def scored(group):
    """One problem has all the forms of a group as its outputs. It scores a small batch and a large one."""
    scorer, genomes = sampled(COUNT, maximize="1", outputs={f"[{n}]": sql for n, sql in enumerate(GROUPS[group])})
    measures = [scorer(genomes[CHECKED], np.array(CHECKED))["measures"]]
    if group in ("batched", "tied"):  # In the others each candidate is scored alone, in a batch of any size.
        measures.append(scorer(genomes, np.arange(COUNT))["measures"][CHECKED])
    return measures, scorer.problem.space.decode(genomes[CHECKED]), scorer.queries.notices


@cache
def plain_scores(group):
    """Each form's values in a database that holds nothing but one candidate."""
    values, found = scored(group)[1], []
    connection = duckdb.connect(config={"threads": 1})
    for row in range(len(CHECKED)):
        items = ITEMS.with_columns(pl.Series(name, values[name][row]) for name in list(VARIABLES)[:4])
        for name, frame in (("items", items), ("links", LINKS)):
            connection.register("source", Stream(frame))
            connection.execute(f"create or replace table {name} as from source")
        for sql in GROUPS[group]:
            sql = re.sub(r"\bx\b", f"({float(values['x'][row])!r}::double)", sql)
            sql = re.sub(r"\bk\b", f"{values['k'][row]}::bigint", sql)
            rows = connection.execute(sql if sql.startswith(("select", "with")) else f"select {sql}").fetchall()
            found.append(float(rows[0][0]) if rows and rows[0][0] is not None else np.nan)
    return np.reshape(found, (len(CHECKED), -1))


@pytest.mark.parametrize(
    ("group", "index"),
    [pytest.param(group, n, id=sql) for group, forms in GROUPS.items() for n, sql in enumerate(forms)],
)
def test_a_batch_gives_what_plain_duckdb_gives_for_each_candidate(group, index):
    measures, _, notices = scored(group)
    for batch in measures:
        np.testing.assert_allclose(batch[:, index], plain_scores(group)[:, index], rtol=1e-12)
    notice = " ".join(notice for notice in notices if f"[{index}]" in notice)
    assert "changed its value" not in notice
    assert ("one candidate at a time" in notice) == (group == "alone")
    assert group != "batched" or not notice


def test_one_tie_in_a_large_batch_is_found_and_told():
    sql = "select sum(d * id) from (select id, lag(price) over (order by rare) d from items)"
    scorer, genomes = sampled(COUNT, maximize=sql)
    values = scorer.problem.space.decode(genomes)
    values["rare"] = values["position"].copy()
    scorer.queries.read(values, COUNT)
    assert not scorer.queries.notices
    values["rare"][270] = 1
    alone = scorer.queries.read({name: column[270:271] for name, column in values.items()}, 1)["fitness"].values
    assert scorer.queries.read(values, COUNT)["fitness"].values[270] == alone[0]
    assert "tied rows" in scorer.queries.notices[0]


def test_a_form_that_slips_past_the_rules_is_caught_by_scoring_some_candidates_again(monkeypatch):
    monkeypatch.setattr("tabga.scoring.queries.batching.guard", lambda binder, tree: None)
    scorer, genomes = sampled(COUNT, maximize=ALONE[1])
    assert scorer(genomes, np.arange(COUNT))["fitness"][CHECKED].tolist() == plain_scores("alone")[:, 1].tolist()
    assert "changed its value" in scorer.queries.notices[0]


def test_a_candidate_gets_the_same_bits_in_any_batch():
    scorer, genomes = sampled(
        COUNT,
        maximize="select sum(price * x / w) + avg(price * amount) from items, links where take or w > 3",
        constraints={
            "each": {"sql": "select u, sum(price / w) as value from items, links where take group by u", "max": 1}
        },
    )
    whole = scorer(genomes, np.arange(COUNT))
    for piece in (slice(0, 7), slice(7, 200), *(slice(row, row + 1) for row in range(200, COUNT, 10))):
        part = scorer(genomes[piece], np.arange(COUNT)[piece])
        for column in ("fitness", "violation", "measures"):
            np.testing.assert_array_equal(part[column], whole[column][piece])
