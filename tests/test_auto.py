"""The default algorithm: valid candidates of every type, exact resumption, and answers that can be checked."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import batch, rugged

import tabga
from tabga import Bool, Choice, Int, Order, Problem, Real, Share
from tabga.api.wiring import context_for
from tabga.scoring.scorer import Scorer
from tabga.search.auto import Auto
from tabga.search.auto.exhaustive_enumeration import unranked
from tabga.search.engine.loop import Loop
from tabga.search.engine.settings import Limits
from tabga.search.moves import mutants, parts_of
from tabga.search.presets import settings_for
from tabga.table import concat

VARIABLES = [
    Bool(),
    Bool(size=9),
    Bool(size=9, count={"min": 2, "max": 4}),
    Bool(size=8, count={"min": 6}),
    Int(-3, 124),
    Int(0, 3, size=4),
    Int(5, 5),
    Real(-1, 1, size=3),
    Real(0, 1, bits=3),
    Choice(["a", "b", "c"], size=4),
    Choice([1, 2, 3, 4, 5]),
    Order(size=2),
    Order(size=6),
    Share(size=4),
    Share(size=7, count=3, min=0.1, max=0.6),
]
MIXTURES = st.lists(st.sampled_from(VARIABLES), min_size=1, max_size=4).filter(
    lambda some: {*map(id, some)} != {id(VARIABLES[6])}
)


def wavy(variables):
    """A rugged objective over any variables."""

    def fitness(**values):
        columns = [
            (value == "a" if value.dtype == object else value).reshape(len(value), -1) for value in values.values()
        ]
        x = np.concatenate(columns, axis=1, dtype=float)
        return np.sin(x * np.arange(1, x.shape[1] + 1) + np.roll(x, 1, axis=1)).sum(axis=1)

    return Problem(variables={f"v{index}": each for index, each in enumerate(variables)}, maximize=batch(fitness))


def loop_for(problem, evaluations, target=None, algorithm=Auto, stop=None, effort=None, **options):
    """It plans for `evaluations`, but may `stop` sooner."""
    context = context_for(problem, settings_for(options, {}), Limits(evaluations=evaluations, target=target))
    context.effort = context.effort if effort is None else effort
    return Loop(algorithm(context), Limits(evaluations=stop or evaluations, target=target))


def restoring(fresh, every):
    """A `pause` that goes on in a fresh loop from the saved state, at every so many steps."""
    steps = itertools.count()

    def pause(loop):
        if next(steps) % every:
            return loop
        restored = fresh()
        restored.restore(loop.save())
        restored.choose()
        return restored

    return pause


def drive(problem, loop, pause=lambda loop: loop):
    """Every evaluation of the search. `pause` may put another loop in its place while a batch is out."""
    scorer, rows = Scorer(problem), []
    while not loop.is_done:
        asked = loop.ask()
        if (other := pause(loop)) is not loop:
            loop, asked = other, other.ask()
        rows.append(loop.tell(scorer(asked["genome"], asked["ticket"])).individuals)
    names = ("run", "individual_id", "genome", "origin", "parent_1", "parent_2", "fitness", "violation")
    return concat([table.select(*names) for table in rows])


def search(problem, evaluations, target=None, **options):
    return drive(problem, loop_for(problem, evaluations, target, **options))


def feasible(rows):
    return rows["fitness"][rows["violation"] == 0]


def is_valid(space, codes):
    return np.array_equal(
        space.repair_codes(codes.astype(np.int64), lambda count: np.zeros((len(codes), count))), codes
    )


def same(one, other):
    return all(np.array_equal(one[name], other[name], equal_nan=True) for name in one)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(MIXTURES)
def test_every_candidate_is_valid_and_new(variables):
    problem = wavy(variables)
    genomes = search(problem, 300, effort=0.1)["genome"]
    assert is_valid(problem.space, problem.space.codes(genomes))
    assert len(np.unique(genomes, axis=0)) == len(genomes)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(MIXTURES)
def test_blind_moves_keep_candidates_valid(variables):
    space, random = wavy(variables).space, np.random.default_rng(0)
    parents = space.codes(space.sample(lambda cells: random.random((200, cells))))
    children = mutants(space, parts_of(space), parents, random)
    assert is_valid(space, parents) and is_valid(space, children)
    assert (children != parents).any(axis=1).mean() > 0.3


@pytest.mark.parametrize("picks", [(0,), (2,), (3, 10), (4, 0), (6, 12), (11, 5, 0)])
def test_a_small_space_is_numbered_once_and_searched_to_the_last_candidate(picks):
    problem = wavy([VARIABLES[pick] for pick in picks])
    count = round(10**problem.space.magnitude)
    codes = unranked(problem.space, np.arange(count))
    assert is_valid(problem.space, codes) and len(np.unique(codes, axis=0)) == count
    assert search(problem, 100_000).height == count


@pytest.mark.parametrize("picks", [(1, 0, 10), (7, 2, 12, 14)])
def test_a_search_restored_at_every_few_steps_gives_the_same_rows(picks):
    problem = wavy([VARIABLES[pick] for pick in picks])

    def fresh():
        return loop_for(problem, 3000, cache=False, effort=0, stop=1200)

    assert same(drive(problem, fresh(), restoring(fresh, every=13)), drive(problem, fresh()))


def test_a_run_is_the_same_alone_as_beside_others():
    together = search(rugged(), 400, runs=3, seed=4)
    assert same(search(rugged(), 400, seed=4), together.filter(together["run"] == 0))


def test_parents_are_earlier_individuals_that_did_not_fail():
    rows = search(rugged(), 1500, islands=2)
    failed = rows["individual_id"][rows["violation"] == np.inf]
    assert len(failed) and not np.isin([rows["parent_1"], rows["parent_2"]], failed).any()
    assert (np.maximum(rows["parent_1"], rows["parent_2"]) < rows["individual_id"]).all()
    assert np.array_equal(rows["parent_1"] == 0, rows["origin"] == 0)


@pytest.mark.parametrize(("options", "size"), [({}, 50), ({"population": 7}, 7)])
def test_the_population_is_the_best_of_everything_tested(tmp_path, options, size):
    result = tabga.run(wavy(VARIABLES[12:13]), tmp_path / "runs.duckdb", evaluations=300, seed=1, **options)
    last = "select fitness from populations where generation = (select max(generation) from populations) order by rank"
    assert result.query(last).equals(result.query(f"select fitness from individuals order by 1 desc limit {size}"))


def test_merged_moves_climb_a_thousand_bits_in_a_few_sweeps():
    mask = np.random.default_rng(0).random(1000) < 0.5
    problem = Problem(variables={"x": Bool(size=1000)}, maximize=batch(lambda x: (x == mask).sum(axis=1)))
    assert search(problem, 8000, 1000)["fitness"].max() == 1000


@pytest.mark.parametrize("tour", [lambda x: x - 1, lambda x: x.argsort(axis=1)], ids=["list", "positions"])
def test_an_order_is_solved_whichever_way_it_is_read(tour):
    points = np.exp(2j * np.pi * np.random.default_rng(0).permutation(20) / 20)
    length = batch(lambda x: np.abs(points[tour(x)] - points[np.roll(tour(x), 1, axis=1)]).sum(axis=1))
    shortest = 40 * np.sin(np.pi / 20) + 1e-9
    assert (
        search(Problem(variables={"x": Order(size=20)}, minimize=length), 8000, shortest)["fitness"].min() <= shortest
    )


def test_a_knapsack_too_tight_for_random_picks_is_filled_to_its_optimum():
    value, weight = np.random.default_rng(0).integers(10, 100, (2, 120))
    best = np.zeros(301)
    for gain, size in zip(value, weight, strict=True):
        best[size:] = np.maximum(best[size:], best[:-size] + gain)
    limit = {"weight": batch(lambda x: x @ weight, max=300)}
    problem = Problem(variables={"x": Bool(size=120)}, maximize=batch(lambda x: x @ value), constraints=limit)
    assert feasible(search(problem, 30_000, best[-1])).max() == best[-1]


def test_an_equality_among_reals_is_met_at_the_optimum():
    cost, total = batch(lambda x: x**2 @ [1, 2, 3, 6]), {"total": batch(lambda x: x.sum(axis=1), equals=1)}
    problem = Problem(variables={"x": Real(0, 1, size=4)}, minimize=cost, constraints=total)
    assert feasible(search(problem, 30_000, 0.5001)).min() <= 0.5001


def test_a_good_start_is_refined_where_nothing_else_would_find_it():
    well = batch(lambda x: np.minimum(((x - 30) ** 2).sum(axis=1), 4))
    problem = Problem(variables={"x": Real(-100, 100, size=5, start=30.5)}, minimize=well)
    assert search(problem, 3000, 1e-3)["fitness"].min() < 1e-3


def test_the_search_goes_on_where_most_candidates_fail():
    cost = batch(lambda x: np.where(x[:, 0] < 0.1, (x**2).sum(axis=1), np.nan))
    assert np.nanmin(search(Problem(variables={"x": Real(0, 1, size=4)}, minimize=cost), 2000, 1e-7)["fitness"]) < 1e-6
