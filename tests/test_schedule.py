"""The schedule type: what it reads, what it refuses, and that every candidate is valid."""

from datetime import time, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

import tabga
from tabga.history.problems import coding
from tabga.search.moves import mutants, parts_of
from tabga.variables.genomes import to_bytes

FINISH = "select max(begins + hours) from tasks"
TASKS = {"task": list("ABCD"), "hours": [2, 3, 0, 4], "machine": ["saw", "Saw ", None, "drill"]}
NEEDS = {"task": ["A", "B", "D"], "resource": ["crew"] * 3, "amount": [2, 1, 2]}
CREW = {"resource": ["crew"], "capacity": [3]}


def scheduled(columns=None, tables=None, folder=".", minimize=FINISH, **keys):
    variable = tabga.Schedule(**{"per": "tasks", "duration": "hours"} | keys)
    tables = {"tasks": pl.DataFrame(TASKS | (columns or {}))} | (tables or {})
    return tabga.Problem(tables=tables, variables={"begins": variable}, minimize=minimize, folder=folder)


def in_order(problem):
    """The starts if the tasks are placed in the table's order."""
    space = problem.space
    return space.decode(space.repair(np.zeros((1, space.words), np.uint64), None))["begins"][0].tolist()


def random_tasks(seed, count=9):
    """Tables with every feature: no duration, releases, several pools of resources, and a fixed task."""
    rng = np.random.default_rng(seed)
    names, capacities = rng.permutation(count), [1, 1, 3, 2**40, 2**30]
    pairs = [(names[late], names[early]) for late in range(count) for early in range(late) if rng.random() < 0.2]
    needs = [(task, k, rng.integers(most + 1)) for task in names for k, most in enumerate(capacities)]
    columns = {"hours": rng.integers(5, size=count), "ready": rng.integers(4, size=count)}
    tasks = pl.DataFrame({"task": np.arange(count), **columns}).with_columns(pin=pl.when(task=names[0]).then(4))
    return {
        "tasks": tasks,
        "links": pl.DataFrame(np.array(pairs).reshape(-1, 2), ["task", "predecessor"], orient="row"),
        "needs": pl.DataFrame(
            np.array(needs)[rng.random(len(needs)) < 0.6], ["task", "resource", "amount"], orient="row"
        ),
        "resources": pl.DataFrame({"resource": range(len(capacities)), "capacity": capacities}),
    }


RANDOM_KEYS = {"after": "links", "needs": "needs", "resources": "resources", "release": "ready", "fixed": "pin"}


def is_valid(tables, starts):
    """Checked hour by hour, with none of tabga's code."""
    _, hours, ready, pins = tables["tasks"].to_numpy().T
    ends, used = starts + hours.astype(int), {}
    for task, resource, amount in tables["needs"].rows():
        for hour in range(starts[task], ends[task]):
            used[resource, hour] = used.get((resource, hour), 0) + amount
    return (
        (starts >= ready).all()
        and (np.isnan(pins) | (pins == starts)).all()
        and all(starts[task] >= ends[before] for task, before in tables["links"].rows())
        and all(amount <= tables["resources"]["capacity"][resource] for (resource, _), amount in used.items())
    )


@pytest.mark.parametrize("seed", range(5))
def test_repair_and_moves_give_valid_schedules_and_leave_valid_ones_alone(seed):
    tables, rng = random_tasks(seed), np.random.default_rng(seed)
    space = scheduled(tables=tables, **RANDOM_KEYS).space
    sampled = space.codes(space.sample(lambda count: rng.random((20, count))))
    codes = np.vstack(
        [sampled * 2, sampled + rng.integers(2, size=sampled.shape), rng.integers(40, size=sampled.shape)]
    )
    repaired = space.repair_codes(codes.copy(), None)
    were_valid = [is_valid(tables, starts) for starts in space.decode(space.genomes(codes))["begins"]]
    assert (repaired == codes).all(axis=1).tolist() == were_valid
    made = np.vstack([sampled, repaired, mutants(space, parts_of(space), repaired, rng)])
    assert all(is_valid(tables, starts) for starts in space.decode(space.genomes(made))["begins"])


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        ([2, 3, 0, 4], [0, 2, 5, 5]),
        ([0.1, 0.2, 0.0, 4.0], [0, 0.1, 0.3, 0.3]),
        ([1 / 3, 0.5, 0.0, 4.0], [0, 0.333333334, 0.833333334, 0.833333334]),
        ([time(23, 30), time(1), time(0), time(2)], [timedelta(hours=each) for each in (0, 23.5, 24.5, 24.5)]),
    ],
)
def test_starts_are_of_the_durations_kind_in_python_and_in_sql(hours, expected):
    problem = scheduled(
        {"hours": hours, "after": [None, "A", "B", "C"], "pin": [hours[2], None, None, None]},
        after="after",
        fixed="pin",
    )
    assert in_order(problem) == expected
    genome = to_bytes(problem.space.repair(np.zeros((1, problem.space.words), np.uint64), None)).tobytes()
    decoder = problem.space.blocks[0].sql("g")
    assert duckdb.execute(f"select {decoder} from (select ?::blob::bit as g)", [genome]).fetchone() == (expected,)


def test_minutes_may_stand_beside_releases_by_the_clock():
    columns = {"length": [20, 30, 0, 40], "ready": [time(8)] * 4}
    problem = scheduled(columns, duration="length", release="ready", needs="machine", unit="minutes")
    assert in_order(problem)[:2] == [timedelta(hours=8), timedelta(hours=8, minutes=20)]


@pytest.mark.parametrize("cell", ["A, B", "a;b", "A B", " B,A,", ["A", "B"]])
def test_a_cell_lists_predecessors_as_people_write_them(cell):
    nothing = [] if isinstance(cell, list) else "-"
    assert in_order(scheduled({"after": [None, nothing, None, cell]}, after="after")) == [0, 0, 0, 3]


@pytest.mark.parametrize("cell", ["1,10", "1, 10"])
def test_a_list_of_numbers_is_no_decimal(cell, tmp_path):
    (tmp_path / "tasks.csv").write_text(f'id,hours,after\n1,2,\n2,1,1\n10,5,0\n11,1,"{cell}"\n')
    assert in_order(scheduled(tables={"tasks": "tasks.csv"}, folder=tmp_path, after="after")) == [0, 2, 0, 5]


def test_a_table_of_predecessors_may_name_them_first():
    links = {"predecessor": ["B"], "successor": ["A"]}
    assert in_order(scheduled(tables={"links": links}, after="links")) == [3, 0, 0, 0]


def test_a_machine_takes_one_task_and_a_crew_as_many_as_fit():
    assert in_order(scheduled(needs="machine")) == [0, 2, 0, 0]
    assert in_order(scheduled(tables={"needs": NEEDS, "crew": CREW}, needs="needs", resources="crew")) == [0, 0, 0, 2]
    halves = NEEDS | {"amount": [0.5, 0.5, 0.1]}
    assert in_order(scheduled(tables={"needs": halves}, needs="needs")) == [0, 0, 0, 2]


def test_a_start_keeps_its_waits():
    space = scheduled(needs="machine", start=[7, 0, 50_000, 1.5]).space
    assert space.decode(space.with_start(np.zeros((1, space.words), np.uint64)))["begins"].tolist() == [
        [7, 0, 50_000, 1.5]
    ]


def test_a_schedule_whose_tasks_are_all_fixed_may_stand_beside_another_variable():
    variables = {"begins": tabga.Schedule(per="tasks", duration="hours", fixed="hours"), "x": tabga.Bool()}
    space = tabga.Problem(tables={"tasks": TASKS}, variables=variables, minimize=FINISH).space
    assert space.decode(space.sample(lambda count: np.zeros((1, count))))["begins"].tolist() == [TASKS["hours"]]


def test_genomes_of_other_durations_are_not_taken_for_valid():
    assert coding(scheduled(needs="machine")) != coding(scheduled({"hours": [3, 2, 0, 4]}, needs="machine"))


WITH_NEEDS = {"needs": "needs", "resources": "crew"}
REFUSALS = [
    ({"after": ["D", "A", None, "B"]}, {}, {"after": "after"}, "has a cycle.*: A -> B -> D -> A"),
    ({"after": ["A", None, None, None]}, {}, {"after": "after"}, "has a cycle.*: A -> A"),
    ({"after": [None, "A, E", None, None]}, {}, {"after": "after"}, 'row 2, column after: Unknown task of tasks "E"'),
    ({}, {"links": {"task": ["Z"], "predecessor": ["A"]}}, {"after": "links"}, 'row 1, column task: .* "Z"'),
    ({}, {"links": {"task": ["B"], "first": ["A"]}}, {"after": "links"}, 'column of links "predecessor"'),
    ({}, {}, {"after": "link"}, 'Unknown table or column of tasks in after "link"'),
    ({"task": list("ABBD"), "after": [None] * 4}, {}, {"after": "after"}, '"B" is also the key of an earlier row'),
    ({}, {"crew": CREW}, {"needs": "machine", "resources": "crew"}, 'row 1, column machine: Unknown resource .* "saw"'),
    ({}, {"needs": NEEDS, "crew": CREW | {"capacity": [1]}}, WITH_NEEDS, "needs 2 of crew, but there is only 1"),
    ({}, {"needs": NEEDS}, {"needs": "needs"}, "only 1. Lower the need, or give the variable a table of resources"),
    ({}, {"needs": NEEDS | {"task": list("ABA")}, "crew": CREW}, WITH_NEEDS, "row 3.* the same task needs crew"),
    ({}, {"needs": {"task": ["A"], "resource": ["crew"], "units": [2]}}, {"needs": "needs"}, '"amount"'),
    ({"machine": ["saw", "saw or drill", None, "drill"]}, {}, {"needs": "machine"}, "names several resources"),
    ({}, {"crew": CREW}, {"resources": "crew"}, "no task needs them"),
    ({"hours": [1, -2, 0, 1]}, {}, {}, "row 2, column hours: -2 is below 0"),
    ({"hours": [1, None, 0, 1]}, {}, {}, "row 2, column hours is empty"),
    ({}, {}, {"duration": None}, "duration is missing"),
    ({"hours": [time(1)] * 4, "ready": [0, 5, 0, 0]}, {}, {"release": "ready"}, "5 is not written as clock times"),
    (
        {"ready": pl.Series([1] * 4).cast(pl.Date)},
        {},
        {"release": "ready"},
        "holds dates, but a schedule counts from 0",
    ),
    (
        {"pin": [0, 1, None, None]},
        {},
        {"needs": "machine", "fixed": "pin"},
        "task B starts at 1, while saw is taken by task A",
    ),
    (
        {"after": [None, "A", None, None], "pin": [0, 0, None, None]},
        {},
        {"after": "after", "fixed": "pin"},
        "before its predecessor, task A, finishes at 2",
    ),
    ({"pin": [1, None, None, None]}, {}, {"fixed": "pin", "release": "hours"}, "starts at 1, before its release at 2"),
    (
        {"pin": [None, 9, None, None], "after": [None, "A", None, None]},
        {},
        {"fixed": "pin", "after": "after"},
        "task B is fixed, but task A",
    ),
    ({}, {"tasks": {"hours": np.ones(10_001)}}, {}, "10,001 tasks, and the limit is 10,000"),
    ({"task": ["A", None, "C", "D"], "after": [None] * 4}, {}, {"after": "after"}, "it names the task.* give key ="),
    ({}, {}, {"per": None, "size": 3}, "needs per"),
]


@pytest.mark.parametrize(("columns", "tables", "keys", "said"), REFUSALS)
def test_bad_input_is_named(columns, tables, keys, said):
    with pytest.raises(tabga.TabgaError, match=said):
        scheduled(columns, tables, **keys)
