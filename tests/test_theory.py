"""The models of `tabga theory`, against the book's worked numbers and against brute force."""

import itertools
import json
from functools import reduce

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import batch
from loops import Played
from pytest import approx

import tabga
from tabga.cli import main
from tabga.theory import bandit, deception, ideal, markov
from tabga.theory.schemas import Schema, analysis, counts


def invoke(words):
    return CliRunner().invoke(main, ["theory", *words.split()], catch_exceptions=False)


def table(words):
    result = invoke(f"{words} --format json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("pattern", "order", "length"), [("011*1**", 4, 4), ("0*****", 1, 0), ("1*1*1**", 3, 4), ("***", 0, 0), ("1", 1, 0)]
)
def test_a_schema_has_the_books_order_and_defining_length(pattern, order, length):
    assert {(row["order"], row["defining_length"]) for row in table(f"schema {pattern}")} == {(order, length)}


@pytest.mark.parametrize(
    ("pattern", "crossover", "chance"),
    [
        ("*1****0", "one-point", 5 / 6),
        ("***10**", "one-point", 1 / 6),
        ("*1****0", "two-point", 10 / 21),
        ("*1111**", "two-point", 15 / 21),
        ("011*1**", "two-point", 17 / 21),
        ("011*1**", "uniform", 7 / 8),
    ],
)
def test_disruption_is_the_books(pattern, crossover, chance):
    assert Schema(pattern).disruption(crossover) == approx(chance)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("01*", min_size=2, max_size=8))
def test_disruption_is_the_share_of_all_masks_that_part_the_fixed_loci(pattern):
    schema, bits = Schema(pattern), len(pattern)
    masks = {
        "one-point": [range(cut, bits) for cut in range(1, bits)],
        "two-point": [{(at + i) % bits for i in range(size)} for at in range(bits) for size in range(1, bits)],
        "uniform": [{i for i in range(bits) if number >> i & 1} for number in range(2**bits)],
        "middle": [range(bits // 2, bits)],
        "none": [()],
    }
    for crossover, all_masks in masks.items():
        parted = [len({locus in mask for locus in schema.fixed}) > 1 for mask in all_masks]
        assert schema.disruption(crossover) == approx(np.mean(parted))


def test_the_schema_theorem_gives_the_books_bound():
    row = table("schema *1****0 --instances 3 --ratio 1.5 --crossover-rate 0.7 --mutation-rate 0.01")[0]
    assert (row["selected"], row["bound"], row["mutation_survival"]) == approx((4.5, 1.785, 0.99**2))


def test_the_bound_is_clipped_at_zero_and_a_steady_advantage_compounds():
    row = analysis("1*1", mutation_rate=0.1, instances=3, ratio=1.1, generations=10).row(0, named=True)
    assert (row["selected"], row["bound"]) == approx((3 * 1.1**10, 0))


def test_the_counts_are_the_books():
    assert [row["count"] for row in table("count 5 --population 3")][:5] == [32, 243, 32, 96, 27]
    assert counts(2, population=2)["count"].to_list()[-3:] == [16, 10, 64]
    assert counts(2, symbols=3)["count"][1] == 16
    assert counts(64, population=128).row(5) == ("ordered populations", None, approx(8192 * np.log10(2)))


def test_the_bandit_has_the_worked_losses_and_best_allocations():
    given_32, best, estimated = table("bandit --means 1 0.5 --deviations 1 1 --pulls 1000 --trials 32")
    assert (given_32["x"], given_32["q"], given_32["q_estimate"]) == approx((2, 0.02275, 0.02700), abs=5e-6)
    assert given_32["loss"] == approx(26.647, abs=5e-4)
    assert (best["is_best"], best["trials"], best["loss"]) == (True, 38, approx(25.768, abs=5e-4))
    assert (estimated["trials"], estimated["loss_estimate"]) == (40, approx(26.737, abs=5e-4))


def test_the_worse_arms_trials_grow_with_the_logarithm_of_the_pulls():
    best = [row["trials"] for row in table("bandit --pulls 1000 --pulls 10000 --pulls 100000") if row["is_best"]]
    assert best[2] - best[1] == approx(best[1] - best[0], rel=0.1)


def test_the_order_of_the_arms_does_not_matter_and_some_pulls_are_always_left():
    curve = bandit.losses((0.5, 1), (1, 2), 10)
    assert curve.equals(bandit.losses((1, 0.5), (2, 1), 10))
    assert curve["trials"].to_list() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("words", "kind", "second", "winner", "generation"),
    [
        ("1 1.05 0 1.1", "I", (0.206601, 0.444192, 0.110859, 0.238347), "p11", 141),
        ("1 .9 .5 1.1", "II", (0.232653, 0.310204, 0.195918, 0.261224), "p11", 34),
        ("1 .9 .5 1.1 --start .7 .1 .1 .1", "II", (0.656510, 0.175069, 0.132964, 0.035457), "p00", 36),
    ],
)
def test_a_deceptive_problem_follows_the_worked_trajectory(words, kind, second, winner, generation):
    rows = table(f"deceptive {words}")
    assert [rows[1][f"p{string}"] for string in deception.STRINGS] == approx(second, abs=1e-6)
    assert (rows[-1]["type"], rows[-1]["generation"]) == (kind, generation)
    assert rows[-2][winner] <= 0.99 < rows[-1][winner]


@pytest.mark.parametrize(
    ("fitness", "kind"),
    [((1, 1, 0, 1.1), "II"), ((1, 0, 1.05, 1.1), "I"), ((1, 2, 3, 4), "none"), ((1, 1.1, 0, 1.1), "none")],
)
def test_equality_is_type_two_and_either_locus_can_deceive(fitness, kind):
    assert deception.deception_type(fitness) == kind


def test_the_share_of_11_grows_at_least_as_the_schema_theorem_promises():
    frame = deception.shares_by_generation((1, 0.9, 0.5, 1.1), cut=0.3, generations=40)
    assert (frame["p11"][1:] >= (frame["p11"] * frame["growth_bound"])[:-1]).all()


@pytest.mark.parametrize(
    ("order", "stay", "limit", "steps", "seen"),
    [("SCM", 0.656100, 0.548156, 9.361574, 0.672450), ("CMS", 0.6820605, 0.508498, 10.249426, 0.627603)],
)
def test_the_chain_has_the_worked_numbers_and_converges_only_by_keeping_the_best(order, stay, limit, steps, seen):
    nothing, record, elite = table(f"markov 1 2 3 4 --order {order}")
    found = nothing["p_stay"], nothing["p_limit"], nothing["mean_generations"], record["p_optimum"]
    assert found == approx((stay, limit, steps, seen), abs=1e-6)
    assert (record["p_limit"], elite["p_limit"]) == approx((1, 1))
    assert (nothing["states"], nothing["ordered_states"], record["ordered_states"]) == (10, 16, 64)


def test_the_states_are_the_ten_count_vectors():
    vectors = " ".join("".join(map(str, row)) for row in markov.Chain((1, 2, 3, 4)).counts())
    assert vectors == "2000 1100 1010 1001 0200 0110 0101 0020 0011 0002"


def test_the_limit_does_not_depend_on_the_start():
    ends = [
        table(f"markov 1 2 3 4 --start {start} --generations 300 --trajectory --keep nothing")[-1]
        for start in ("00,00", "11,01")
    ]
    assert [end["p_optimum"] for end in ends] == approx([0.548156] * 2, abs=1e-6)


@pytest.mark.parametrize("order", markov.OPERATOR_ORDERS)
def test_the_chain_on_counts_agrees_with_the_books_matrices_on_ordered_populations(order):
    fitness, mutation_rate, crossover_rate = np.array([3, 1, 4, 1.5, 5, 9, 2, 6]), 0.05, 0.6
    states = list(itertools.product(range(8), repeat=3))
    shares = np.array([np.bincount(state, fitness[list(state)], 8) / fitness[list(state)].sum() for state in states])
    select = shares[:, np.array(states)].prod(axis=2)
    mutate = reduce(np.kron, [[[1 - mutation_rate, mutation_rate], [mutation_rate, 1 - mutation_rate]]] * 9)
    cross = (1 - crossover_rate) * np.eye(512)
    for (row, (a, b, c)), tail in itertools.product(enumerate(states), (1, 3)):
        cross[row, (a & ~tail | b & tail) * 64 + (b & ~tail | a & tail) * 8 + c] += crossover_rate / 2
    matrix = select @ cross @ mutate if order == "SCM" else cross @ mutate @ select
    expected = np.linalg.matrix_power(matrix, 4)[0, [5 in state for state in states]].sum()
    chain = markov.Chain(fitness.tolist(), 3, crossover_rate, mutation_rate)
    assert markov.trajectory(chain, order, "nothing", 4)["p_optimum"][-1] == approx(expected)


@pytest.mark.parametrize(("keep", "elitism"), [("nothing", "none"), ("elite", "partial")])
def test_the_real_simple_ga_follows_the_chain(keep, elitism):
    problem = tabga.Problem(variables={"x": tabga.Int(0, 3, coding="binary")}, maximize=batch(lambda x: x + 1))
    options = {"population": 2, "crossover_rate": 0.7, "mutation_rate": 0.1, "elitism": elitism}
    result = Played(problem, algorithm="sga", generations=3, runs=3000, **options)
    chain = markov.Chain((1, 2, 3, 4))
    expected = np.bincount(chain.state_of) / 16 @ np.linalg.matrix_power(chain.matrix("SCM", keep), 3) @ chain.solved
    held = result.query("select avg((best = 4)::int) from generations where generation = 3").item()
    assert held == approx(expected, abs=4 * 0.5 / 3000**0.5)


def test_every_row_of_the_exported_matrix_adds_up_to_one(tmp_path):
    assert invoke(f"markov 1 2 3 4 --keep elite --matrix --out {tmp_path}/p.parquet").exit_code == 0
    sums = pl.read_parquet(tmp_path / "p.parquet").group_by("state").agg(pl.sum("probability"))
    assert sums["probability"].to_list() == approx([1] * 10)


def test_the_royal_roads_yardsticks_are_the_published_ones():
    idealised, climber = table("ideal")
    assert (climber["one_block"], climber["evaluations"]) == approx((301.2, 6549), abs=0.06)
    assert idealised["evaluations"] == approx(sum(1 - (1 - (255 / 256) ** t) ** 8 for t in range(20_000)))
    assert ideal.idealised(1, 60) == approx(2**60)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("schema 01x", "not a schema"),
        ("schema 01* --mutation-rate 2", "mutation_rate must be from 0 to 1, not 2"),
        ("schema 01* --ratio nan", "ratio must be"),
        ("schema 01* --loci", "with DB"),
        ("schema 01* a.duckdb --ratio 2", "without DB"),
        ("count 100000 --population 1000", "past the limit"),
        ("deceptive 0 0 0 0", "none can be selected"),
        ("deceptive -- 1 1 -1 2", "fitness must be"),
        ("bandit --means 1 1", "different means"),
        ("bandit --trials 500", "trials must be from 1 to 499"),
        ("bandit --pulls 99999999999", "pulls must be"),
        ("markov 1 2 3", "power of two"),
        ("markov 0 1", "fitness must be"),
        ("markov 1 2 --mutation-rate 0", "above 0"),
        ("markov 1 2 3 4 --start 00", "2 strings of 2 bits"),
        ("markov 1 2 3 4 --population 12", "2^24 ordered populations"),
        ("markov 1 2 3 4 --population 1000000", "too many"),
        ("markov 1 1 1 1 1 1 1 2 --mutation-rate 1e-14", "double precision"),
    ],
)
def test_bad_input_is_refused_with_the_reason(words, message):
    result = invoke(words)
    assert result.exit_code in (1, 2)
    assert message in result.stderr
