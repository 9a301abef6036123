"""Schedules are searched by the user's own objective and rules."""

import threading
from contextlib import closing
from datetime import time
from itertools import product

import numpy as np
import polars as pl
import pytest
from brute_force import read
from kit import batch, history, sql
from models import retune
from test_schedule import FINISH, RANDOM_KEYS, is_valid, random_tasks, scheduled

import tabga
from tabga.cancelling import Cancelled
from tabga.model.climbing.commission import Commission
from tabga.model.scheduling.breeders import AnnealingBreeder, JobBreeder, JustifyingBreeder, TabuBreeder
from tabga.model.scheduling.evolution import costed, evolve, next_members
from tabga.scoring.scorer import Scorer
from tabga.search.auto import schedule_breeding
from tabga.search.auto.schedule_breeding import BREEDERS
from tabga.search.auto.workshop import Workshop
from tabga.table import Table

SMALL = {
    "task": [1, 2, 3, 4],
    "hours": [2, 3, 1, 2],
    "after": [None, 1, None, 3],
    "machine": ["saw", "drill", "drill", "saw"],
    "due": [4, 6, 5, 5],
}
PAIR = "from tasks a, tasks b where a.task = 2 and b.task = 4"
OVERLAP = "a.begins < b.begins + b.hours and b.begins < a.begins + a.hours"
OBJECTIVES = {
    "finish": FINISH,
    "worst lateness": "select 2 * max(begins + hours - due) from tasks",
    "finishes": "select sum(task * (begins + hours)) from tasks",
    "earliness": "select sum(task * abs(begins + hours - due)) from tasks",
}
RULES = {
    "release": {"sql": "select begins from tasks where task = 3", "min": 2},
    "deadline": {"sql": "select begins + hours from tasks where task = 4", "max": 3},
    "lag": {"sql": f"select a.begins - b.begins - b.hours {PAIR}", "min": 1},
    "apart": {"sql": f"select count(*) {PAIR} and {OVERLAP}", "max": 0},
    "together": {"sql": f"select abs(a.begins - b.begins - 2) {PAIR}", "max": 0},
    "breaks": {"sql": "select count(*) from tasks where begins % 4 + hours > 3", "max": 0},
}


def small(rules=(), variables=(), **keys):
    begins = tabga.Schedule(per="tasks", duration="hours", after="after", needs="machine")
    constraints = {name: RULES[name] for name in rules} | keys.pop("constraints", {})
    keys = keys or {"minimize": FINISH}
    variables = {"begins": begins, **dict(variables)}
    return tabga.Problem(tables={"tasks": SMALL}, variables=variables, constraints=constraints, **keys)


def shop(jobs, machines, capacity=1, **keys):
    rng, task = np.random.default_rng(jobs), np.arange(jobs * machines)
    machine = np.concatenate([rng.permutation(machines) for _ in range(jobs)])
    tasks = pl.DataFrame({"task": task + 1, "hours": rng.integers(1, 30, len(task)), "machine": machine})
    tables = {
        "tasks": tasks.with_columns(after=task * (task % machines > 0)),
        "machines": {"resource": np.arange(machines), "capacity": [capacity] * machines},
    }
    return scheduled(tables=tables, after="after", needs="machine", resources="machines", **keys)


def commission_of(problem, seconds=0.01):
    workshop = Workshop(read(problem).model())
    (goal,) = workshop.schedule_goals
    cells = goal.shop.sample(np.zeros((1, goal.shop.count)))[0].astype(float)
    return goal, Commission(workshop.terrain, cells, np.ones(1), np.full(1, np.inf), 1, seconds)


def bred(goal, commission, kind):
    breeder = kind(goal, commission)
    *_, (starts, _) = evolve(breeder, breeder.start)
    assert (goal.domain.repair(starts, None) == starts).all()
    (cost,), (violation,) = costed(breeder, starts).select("cost", "violation").values()
    return np.inf if violation else cost


def enumerated(problem):
    """What the user's own queries say of every feasible schedule whose tasks start within nine hours."""
    space, codes = problem.space, np.array(list(product(range(9), repeat=4)))
    codes = codes[(space.repair_codes(codes.copy(), None) == codes).all(axis=1)]
    with closing(Scorer(problem)) as scorer:
        scores = scorer(space.genomes(codes), np.arange(len(codes)))
    return scores.filter(scores["violation"] == 0)


CASES = [*((name, ()) for name in OBJECTIVES), *(("finish", (name,)) for name in RULES), ("earliness", ("apart",))]


@pytest.mark.parametrize(("objective", "rules"), CASES)
def test_the_breeders_find_the_optimum_of_the_users_objective_and_rules(objective, rules):
    problem = small(rules, minimize=OBJECTIVES[objective])
    goal, commission = commission_of(problem)
    found = min(bred(goal, commission, breeder) for breeder in BREEDERS.values() if breeder.suits(goal))
    assert goal.bound <= found == enumerated(problem)["fitness"].min()


@pytest.mark.parametrize("kind", [TabuBreeder, AnnealingBreeder])
def test_a_halt_ends_the_search_of_one_child_before_its_work_is_done(kind):
    goal, commission = commission_of(shop(15, 15))
    breeder = kind(goal, commission._replace(halt=np.zeros(1, bool)))
    breeder.improved(breeder.start.copy())  # It compiles.
    breeder.work = 10**10
    threading.Timer(0.02, breeder.commission.halt.fill, [True]).start()
    with pytest.raises(Cancelled):
        breeder.improved(breeder.start)
    assert breeder.state["work"][0] < breeder.work


def test_the_decoder_is_given_the_rules_that_it_can_keep():
    tasks = commission_of(small(["release", "lag"]))[0].shop.tasks
    assert tasks.releases.tolist() == [0, 0, 2, 0]
    assert tasks.arcs.frame().row(-1) == (1, 3, 3)
    tasks = commission_of(small(["apart", "breaks"]))[0].shop.tasks
    assert sorted(tasks.gaps.frame().rows()) == [(1, 3, 2), (3, 1, 3)]
    assert tasks.bans.frame().rows()[:2] == [(0, 2, 4), (0, 6, 8)]


def test_a_rule_that_holds_only_at_some_times_is_no_gap():
    rule = {"sql": f"select count(*) {PAIR} and {OVERLAP} and a.begins > 5", "max": 0}
    assert commission_of(small(constraints={"late": rule}))[0].shop.tasks.gaps.height == 0


@pytest.mark.parametrize(
    ("breeder", "problem", "optimum"),
    [(TabuBreeder, (10, 10), 238), (AnnealingBreeder, (8, 6), 159), (JustifyingBreeder, (14, 6, 2), 140)],
)
def test_a_breeder_reaches_the_optimum_that_an_exact_solver_proves(breeder, problem, optimum):
    assert bred(*commission_of(shop(*problem), 0.1), breeder) == optimum


@pytest.mark.parametrize("seed", range(2))
def test_no_breeder_leaves_valid_schedules_or_beats_the_bound(seed):
    tables = random_tasks(seed)
    for needs in (tables["needs"], tables["needs"].filter(pl.col("resource") < 2).unique("task", keep="first")):
        goal, commission = commission_of(scheduled(tables=tables | {"needs": needs}, **RANDOM_KEYS), 0.002)
        breeders = [AnnealingBreeder, JobBreeder, JustifyingBreeder, *[TabuBreeder] * goal.shop.is_job_shop]
        assert all(goal.bound <= bred(goal, commission, breeder) for breeder in breeders)


def test_whole_jobs_are_reordered_where_there_are_too_many_tasks_to_anneal():
    goal, commission = commission_of(
        shop(40, 10, minimize="select sum(begins + hours) from tasks where task % 10 = 0"), 0.05
    )
    assert JobBreeder.suits(goal)
    assert bred(goal, commission, JobBreeder) < 0.9 * bred(goal, commission, AnnealingBreeder)


def test_a_crowded_niche_gives_way_to_a_slightly_worse_schedule_of_another():
    everyone = Table(starts=np.array([[0, 1], [0, 2], [1, 0]]), cost=np.array([100, 100, 101.0]), violation=np.zeros(3))
    for crowding, costs in ((0, [100, 100]), (0.02, [100, 101])):
        assert next_members(everyone, 2, crowding, np.random.default_rng(0))["cost"].tolist() == costs


@pytest.fixture
def brief(hurried, monkeypatch):
    retune(monkeypatch.setattr, schedule_breeding, FIRST_A_TASK=2e-4, PATIENCE_A_TASK=0)


@pytest.mark.usefixtures("brief")
@pytest.mark.parametrize(
    ("problem", "reason", "best"),
    [
        (small, "optimal", 5),
        (lambda: small(["apart"]), "stall", 7),
        (lambda: small(["release", "deadline"]), "impossible", None),
        (lambda: scheduled({"hours": [time(23), time(2), time(0), time(1)]}, needs="machine"), "optimal", 25 * 3600),
    ],
)
def test_a_run_ends_by_itself_and_claims_only_what_is_proved(problem, reason, best, tmp_path):
    tabga.run(problem(), db=tmp_path / "run.duckdb", seed=1)
    assert sql(tmp_path / "run.duckdb", "select stop_reason, if(feasible, best, null) from runs") == [(reason, best)]


@pytest.mark.usefixtures("brief")
def test_a_resumed_run_has_the_rows_of_an_unbroken_one(tmp_path):
    tabga.run(shop(5, 5), db=tmp_path / "whole.duckdb", seed=1, generations=4)
    tabga.run(shop(5, 5), db=tmp_path / "parts.duckdb", seed=1, generations=2)
    tabga.run(shop(5, 5), db=tmp_path / "parts.duckdb", resume=True, generations=4)
    assert history(tmp_path / "parts.duckdb") == history(tmp_path / "whole.duckdb")


@pytest.mark.usefixtures("brief")
def test_a_schedule_is_searched_with_another_variable_that_its_rules_use(tmp_path):
    rule = {"sql": "select begins + hours - promise from tasks", "max": 0}
    problem = small((), {"promise": tabga.Int(0, 50)}, constraints={"kept": rule}, minimize="select promise")
    assert tabga.run(problem, db=tmp_path / "run.duckdb", seed=1).best.fitness == 5


@pytest.mark.usefixtures("brief")
def test_a_trade_off_finds_the_front_between_finishing_and_being_on_time(tmp_path):
    objectives = {name: {"minimize": OBJECTIVES[name]} for name in ("finish", "earliness")}
    tabga.run(small(objectives=objectives), db=tmp_path / "run.duckdb", seed=1, evaluations=400)
    points = set(map(tuple, enumerated(small(objectives=objectives))["measures"].tolist()))
    front = [one for one in points if not any(np.less_equal(other, one).all() for other in points - {one})]
    assert sql(tmp_path / "run.duckdb", "select distinct finish, earliness from front order by all") == sorted(front)


@pytest.mark.usefixtures("brief")
def test_a_function_can_make_tasks_wait_and_is_called_only_within_the_rules(tmp_path):
    def earliness(begins):
        return float(np.abs(begins - [20, 30, 11, 14]).sum())

    tabga.run(
        small(["release"], minimize={"python": earliness}),
        db=tmp_path / "run.duckdb",
        seed=1,
        target=3,
        evaluations=2000,
    )
    assert earliness(np.ravel(sql(tmp_path / "run.duckdb", "select begins from best_tasks"))) <= 3
    assert sql(tmp_path / "run.duckdb", "select max(violation) from solutions") == [(0,)]


@pytest.mark.parametrize("algorithm", ["sga", "rmhc"])
def test_the_books_algorithms_store_only_valid_schedules(algorithm, tmp_path):
    tables = random_tasks(0)
    variables = {"begins": tabga.Schedule(per="tasks", duration="hours", **RANDOM_KEYS)}
    problem = tabga.Problem(tables=tables, variables=variables, minimize=batch(lambda begins: begins.sum(axis=1)))
    tabga.run(problem, db=tmp_path / "run.duckdb", algorithm=algorithm, seed=1, evaluations=120)
    stored = sql(tmp_path / "run.duckdb", "select begins, fitness from solutions")
    assert len(stored) > 100
    assert all(is_valid(tables, np.array(starts)) and sum(starts) == fitness for starts, fitness in stored)
