import datetime

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabga
from tabga import Bool, Choice, Int, Order, Real, Share
from tabga.variables.genomes import pack, unpack

ROWS = pl.DataFrame(
    {
        "name": list("abcde"),
        "low": [0, 1, 2, 3, 4],
        "high": [9, 1, 30, 3, 500],
        "cap": [0.5, 0.4, 0.3, 0.9, 0.2],
        "pin": [None, 1, None, 3, None],
        "flag": [None, "yes", None, None, "no"],
        "part": [None, 0.1, None, None, None],
        "letter": [None, None, "d", None, None],
    }
)
VARIABLES = [
    Bool(),
    Bool(size=70),
    Bool(per="rows", count={"min": 2, "max": 3}, fixed="flag"),
    Int(-3, 7, coding="binary", bits=6),
    Int("low", "high", per="rows", fixed="pin"),
    Int(10, 100, step=15, size=9),
    Real(-5, 5, size=3),
    Real(1e-6, 10, log=True, bits=30),
    Real(0.1, 0.7, step=0.05, size=4),
    Real("low", "high", per="rows", bits=7, coding="binary"),
    Choice(["it's", "b", "c"], size=3),
    Choice([datetime.date(2020, 1, 1), datetime.date(2021, 2, 3)]),
    Choice([1, 2.5]),
    Choice(from_="rows.name", per="rows", fixed="letter"),
    Order(size=13),
    Order(per="rows", fixed="pin"),
    Share(total=100, size=4, min=5, max=60),
    Share(per="rows", min=0.05, max="cap", count={"max": 4}, fixed="part"),
    Share(total=1700, size=20, max=100, count=17),
    Real(-1e300, 1e300, size=2, start=[0.1, 0]),
    Real("low", 1e30, per="rows", fixed="pin"),
]


def space_of(*variables):
    named = {f"v{index}": variable for index, variable in enumerate(variables)}
    return tabga.Problem(variables=named, tables={"rows": ROWS}, maximize=lambda: 0).space


def repaired(space, seed, count=40):
    generator = np.random.default_rng(seed)
    density = generator.choice([0.02, 0.5, 0.98], (count, 1))
    return space.repair(pack(generator.random((count, space.bits)) < density), lambda k: generator.random((count, k)))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(VARIABLES), min_size=1, max_size=5), st.integers(0, 99))
def test_numpy_and_sql_decode_alike_and_repair_leaves_valid_genomes_alone(variables, seed):
    space = space_of(*variables)
    genomes = repaired(space, seed, 6)
    assert (space.genomes(space.codes(genomes)) == genomes).all()
    assert (space.repair(genomes, lambda k: np.random.default_rng(1).random((6, k))) == genomes).all()
    texts = ["".join(map(str, row)) for row in unpack(genomes, space.bits).astype(int)]
    for block in space.blocks:
        rows = duckdb.execute(f"select {block.sql('g')} from (select unnest(?)::bit as g)", [texts]).fetchall()
        found, expected = np.array([row[0] for row in rows]), block.values(genomes)
        assert found.tolist() == expected.tolist() or np.allclose(found, expected, rtol=1e-14, atol=0)


def test_any_bits_repair_to_values_within_every_key():
    space = space_of(*VARIABLES)
    v = list(space.decode(repaired(space, 1, 3000)).values())
    assert set(v[2].sum(axis=1)) == {2, 3} and v[2][:, 1].all() and not v[2][:, 4].any()
    assert set(v[3]) == set(range(-3, 8))
    assert (v[4] >= ROWS["low"].to_numpy()).all() and (v[4] <= ROWS["high"].to_numpy()).all()
    assert set(v[5].ravel()) == {10, 25, 40, 55, 70, 85, 100}
    assert set(v[8].ravel()) == {round(0.1 + 0.05 * step, 2) for step in range(13)}
    assert set(v[13][:, 2]) == {"d"} and set(v[13][:, 0]) == set("abcde")
    assert (np.sort(v[15]) == [1, 2, 3, 4, 5]).all() and (v[15][:, [1, 3]] == [1, 3]).all()
    assert v[16].sum(axis=1) == pytest.approx(100) and 5 <= v[16].min() <= v[16].max() <= 60
    assert v[17].sum(axis=1) == pytest.approx(1) and (v[17] <= ROWS["cap"].to_numpy()).all()
    assert np.count_nonzero(v[17], axis=1).max() == 4 and v[17][v[17] > 0].min() >= 0.05


def test_gray_neighbours_differ_in_one_bit_and_binary_reads_leftmost_first():
    codes = np.arange(16)[:, None]
    gray = unpack(space_of(Int(0, 15)).genomes(codes), 4)
    assert ((gray[1:] != gray[:-1]).sum(axis=1) == 1).all()
    assert unpack(space_of(Int(0, 15, coding="binary")).genomes(codes), 4)[12].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("variable", [Real(0.1, 0.2), Real(-7.3, 1e9, bits=5), Real(3e-5, 7, log=True)])
def test_both_ends_of_a_real_are_reached(variable):
    space = space_of(variable)
    ends = space.decode(space.genomes(np.array([[0], [space.levels[0] - 1]])))["v0"]
    assert ends.tolist() == pytest.approx([variable.min, variable.max], rel=1e-15)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ({"type": "boolean"}, 'Did you mean "bool"'),
        ({"type": "int", "min": 1, "mx": 2}, 'Did you mean "max"'),
        ({"type": "int", "min": 1, "log": True}, "give both min and max"),
        ({"type": "int", "min": 5, "max": 2}, "min 5 is above max 2"),
        ({"type": "int", "min": 0.5, "max": 2}, "not a whole number"),
        ({"type": "int", "min": "high", "max": "low", "per": "rows"}, "column high: min 9 is above max 0"),
        ({"type": "int", "min": "pin", "max": 9, "per": "rows"}, "column pin"),
        ({"type": "int", "min": "lo", "max": 9, "per": "rows"}, 'Did you mean "low"'),
        ({"type": "int", "min": 0, "max": 9, "start": "ten"}, "must be a number"),
        ({"type": "real", "min": 0, "max": 1, "log": True}, "min above 0"),
        ({"type": "real", "min": float("inf")}, "finite"),
        ({"type": "bool", "per": "row"}, 'Did you mean "rows"'),
        ({"type": "bool", "size": "3"}, "size must be a whole number"),
        ({"type": "bool", "size": 10**9}, "1,000,000"),
        ({"type": "bool", "size": 3, "count": 4}, "cannot be met"),
        ({"type": "bool", "size": 3, "count": 1, "start": "maybe"}, "neither true nor false"),
        ({"type": "order"}, "needs per"),
        ({"type": "order", "size": 3, "start": [1, 1, 2]}, "each of the positions"),
        ({"type": "choice", "values": []}, "nothing to choose"),
        ({"type": "choice", "values": [1, len]}, "JSON values"),
        ({"type": "share", "size": 3, "max": 0.3}, "add up to 1"),
    ],
)
def test_a_faulty_variable_is_explained(variable, message):
    with pytest.raises(tabga.TabgaError, match=f"Variable v0: .*{message}"):
        space_of(variable)


@pytest.mark.parametrize(
    "variables",
    [
        {"x": Bool(), "X": Bool()},
        {"LOW": Bool()},
        {"Cap": Bool(per="rows")},
        {"rows": Bool(size=2)},
        {"fitness": Bool()},
        {"a": Bool(), "p": Bool(per="rows", names="name")},
    ],
)
def test_a_shadowed_name_is_refused(variables):
    with pytest.raises(tabga.TabgaError, match="has the same name as"):
        tabga.Problem(variables=variables, tables={"rows": ROWS}, maximize=lambda: 0)


@pytest.mark.parametrize(
    ("share", "held"),
    [
        (Share(total=1700, size=20, max=100, count=17), [100] * 17),
        (Share(total=1700, size=17, max=100), [100] * 17),
        (Share(total=1900, size=25, min=100, count={"min": 19}), [100] * 19),
        (Share(total=2.3, size=30, min=0.1, max=0.1, count={"min": 1}), [0.1] * 23),
        (Share(size=40, max=1 / 37, count={"max": 37}), [1 / 37] * 37),
    ],
)
def test_shares_that_just_make_their_total_are_exactly_at_their_bounds(share, held):
    space = space_of(share)
    for values in space.decode(repaired(space, 1, 5))["v0"]:
        assert values[values > 0].tolist() == pytest.approx(held, rel=1e-15)


@pytest.mark.parametrize("bound", [1e9, 1e30, 1e300, 1.7e308])
def test_a_start_is_kept_exactly_between_generous_bounds(bound):
    start = [1, -0.1, 0, 3e-20, 123456.789]
    space = space_of(Real(-bound, bound, size=5, start=start))
    assert space.decode(space.with_start(repaired(space, 1, 1)))["v0"].tolist() == [start]


def test_a_start_on_a_step_is_accepted_between_generous_bounds():
    space = space_of(Real(-1e12, 1e12, step=0.01, start=0.07))
    assert space.decode(space.with_start(repaired(space, 1, 1)))["v0"].tolist() == [0.07]


@pytest.mark.parametrize("variable", [Real(-5, 5, start=0.1), Real(0, 1e9, start=5e5), Real(-1e30, 1e30, bits=30)])
def test_an_ordinary_range_is_divided_evenly(variable):
    space = space_of(variable)
    quarter = space.decode(space.genomes(space.levels[None] // 4))["v0"]
    assert quarter == pytest.approx(0.75 * variable.min + 0.25 * variable.max)
    assert "case" not in space.blocks[0].sql("genome")
