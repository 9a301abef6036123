"""A constraint with a penalty may be missed, at a price: in scores, in the model, and in what is stored."""

import itertools
from datetime import date, time

import numpy as np
import pytest
from kit import batch, history, sql

import tabga
from tabga.model.reader import Reader
from tabga.scoring.scorer import Scorer

JOBS = {"job": list("abcd"), "hours": [3, 5, 2, 4], "pay": [10.5, 14, 4, 9], "team": list("xxyy")}
TEAMS = {"team": list("xyz"), "least": [4, 5, 1], "most": [6, 5, 2], "weight": [2.5, 1, 7]}
BY_TEAM = "SELECT team, sum(hours) AS value FROM jobs WHERE take GROUP BY team"
PAY = "SELECT sum(pay) FROM jobs WHERE take"
TAKES = np.array(list(itertools.product([False, True], repeat=4)))


def jobs(wish, **goal):
    return tabga.Problem(
        tables={"jobs": JOBS, "teams": TEAMS},
        variables={"take": tabga.Bool(per="jobs")},
        constraints={"wish": wish},
        **goal,
    )


def team_hours(take):
    return take * JOBS["hours"] @ (np.array(JOBS["team"])[:, None] == TEAMS["team"])


def outside(values, low, high):
    return np.maximum(np.subtract(low, values), 0) + np.maximum(np.subtract(values, high), 0)


WISHES = {
    "a total": (
        {"sql": "SELECT sum(hours) FROM jobs WHERE take", "max": 6, "penalty": 2.5},
        2.5 * outside(TAKES @ JOBS["hours"], 0, 6),
    ),
    "an equality with a tolerance": (
        {"sql": "SELECT sum(hours) FROM jobs WHERE take", "equals": 8, "tolerance": 0.25, "penalty": 3},
        3 * outside(TAKES @ JOBS["hours"], 6, 10),
    ),
    "a weight for each row": (
        {"sql": BY_TEAM, "per": "teams", "min": "least", "max": "most", "penalty": "weight"},
        outside(team_hours(TAKES), TEAMS["least"], TEAMS["most"]) @ TEAMS["weight"],
    ),
    "rows that come and go": (
        {"sql": "SELECT job, hours AS value, pay FROM jobs WHERE take", "max": 3, "penalty": "pay"},
        TAKES @ (outside(JOBS["hours"], 0, 3) * JOBS["pay"]),
    ),
    "a bound that varies": (
        {
            "sql": "SELECT sum(hours * take::int) AS value, 3 * count(*) FILTER (take) AS room FROM jobs",
            "max": "room",
            "penalty": 4,
        },
        4 * outside(TAKES @ JOBS["hours"], 0, 3 * TAKES.sum(axis=1)),
    ),
    "a time, by the second": (
        {
            "sql": "SELECT TIME '08:00' + to_hours(sum(hours * take::int)::int) FROM jobs",
            "max": time(17),
            "penalty": 1 / 1800,
        },
        2 * outside(TAKES @ JOBS["hours"], 0, 9),
    ),
    "a date, by the day": (
        {
            "sql": "SELECT DATE '2030-01-01' + sum(hours * take::int)::int FROM jobs",
            "max": date(2030, 1, 8),
            "penalty": 5,
        },
        5 * outside(TAKES @ JOBS["hours"], 0, 7),
    ),
    "a function's rows": (
        batch(team_hours, min=TEAMS["least"], penalty=TEAMS["weight"]),
        outside(team_hours(TAKES), TEAMS["least"], np.inf) @ TEAMS["weight"],
    ),
}


@pytest.mark.parametrize(("index", "kind"), list(enumerate(WISHES)))
def test_every_candidate_pays_for_its_shortfalls_and_the_model_agrees(index, kind):
    (wish, penalties), (sense, sign) = WISHES[kind], (("maximize", 1), ("minimize", -1))[index % 2]
    problem = jobs(wish, **{sense: PAY})
    scorer, expected = Scorer(problem), TAKES @ JOBS["pay"] - sign * penalties
    scores = scorer(problem.space.genomes(TAKES.astype(np.int64)), np.arange(len(TAKES)))
    assert scores["fitness"] == pytest.approx(expected) and not scores["violation"].any()
    if "sql" in wish:
        reader = Reader(problem, scorer.queries)
        costs, is_kept = reader.model().predict(TAKES.astype(np.int64))
        assert not reader.obstacles and is_kept.all() and costs[:, 0] == pytest.approx(-sign * expected)
    scorer.close()


def test_a_linear_problem_with_wishes_is_proved_and_itemised(tmp_path):
    wish, penalties = WISHES["a weight for each row"]
    best = tabga.run(jobs(wish, maximize=PAY), tmp_path / "h.duckdb", seed=1).best
    assert best.proved and best.feasible and best.fitness == best.bound == max(TAKES @ JOBS["pay"] - penalties)
    assert (best.fitness, best.before_wishes, best.penalties) == (24.5, 37.5, {"wish": 13})
    assert [row["status"] for row in best.constraints["wish"]["rows"]] == ["missed"] * 3
    assert sql(tmp_path / "h.duckdb", "select max(before_wishes) from solutions") == [(37.5,)]
    with pytest.raises(tabga.TabgaError, match="a change to the constraint wish"):
        tabga.run(jobs(wish | {"penalty": 2}, maximize=PAY), tmp_path / "h.duckdb", resume=True)


def test_a_search_that_learns_its_wishes_resumes_with_the_same_rows(tmp_path, hurried):
    uses = np.array([[1, 2, 0], [0, 1, 3], [2, 0, 1]])
    problem = tabga.Problem(
        variables={"x": tabga.Real(0, 20, size=3)},
        maximize=lambda x: x @ [3, 5, 4],
        constraints={"room": {"python": lambda x: uses @ x, "max": [10, 12, 9], "penalty": [5, 5, 0.5]}},
    )
    whole, pieces = tmp_path / "whole.duckdb", tmp_path / "pieces.duckdb"
    best = tabga.run(problem, whole, seed=1, evaluations=90).best
    assert (best.fitness, best.penalties["room"]) == pytest.approx((38.5, 7.5))
    tabga.run(problem, pieces, seed=1, evaluations=90, callback=lambda progress: progress.evaluations > 20)
    tabga.run(problem, pieces, resume=True, evaluations=90)
    assert history(pieces)["individuals"] == history(whole)["individuals"]


def test_wishes_alone_are_a_problem_and_may_be_told(tmp_path):
    problem = tabga.Problem(
        variables={"x": tabga.Int(0, 5)}, constraints={"wish": {"told": True, "min": 4, "max": 4.5, "penalty": 3}}
    )
    with tabga.Search(problem, tmp_path / "h.duckdb", seed=1, evaluations=6) as search:
        while candidates := search.ask():
            for candidate in candidates:
                search.tell(candidate, candidate.variables["x"])
    scores = sql(tmp_path / "h.duckdb", "select x, fitness, violation from solutions order by x")
    assert scores == [(0, 12, 0), (1, 9, 0), (2, 6, 0), (3, 3, 0), (4, 0, 0), (5, 1.5, 0)]


def test_known_and_earlier_results_are_charged_once(tmp_path):
    def problem(penalty):
        wishes = {"small": {"sql": "x", "max": 2, "penalty": penalty}}
        goal = {"python": lambda x: 10.0 * x, "files": []}
        return tabga.Problem(variables={"x": tabga.Int(0, 5)}, maximize=goal, constraints=wishes)

    db, options = tmp_path / "h.duckdb", {"seed": 1, "evaluations": 2, "algorithm": "sga", "population": 2}
    tabga.run(problem(3), db, known=[{"x": 5, "fitness": 50}], **options)
    tabga.run(problem(3), db, known=[{"x": 5, "fitness": 41, "before_wishes": 50}], **options)
    assert sql(db, "select distinct fitness from solutions where x = 5") == [(41,)]
    tabga.run(problem(4), db, from_run=1, **options)
    assert sql(db, "select distinct fitness from solutions where x = 5") == [(38,)]


def test_a_wish_without_a_value_or_a_price_is_no_bargain():
    mean = {"sql": "SELECT avg(hours) FROM jobs WHERE take", "min": 4, "penalty": 1}
    priced = {"sql": "SELECT job, hours AS value, 10 - pay AS price FROM jobs WHERE take", "max": 9, "penalty": "price"}
    found = []
    for problem in (jobs(wish, minimize=PAY) for wish in (mean, priced)):
        scorer = Scorer(problem)
        found.append(scorer(problem.space.genomes(np.array([[0, 0, 0, 0], [1, 0, 0, 0]])), np.arange(2)))
        scorer.close()
    assert found[0]["violation"].tolist() == [100, 0]
    assert found[1]["error"][0] is None and "penalty is NULL, below 0" in found[1]["error"][1]


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"sql": PAY, "penalty": -1}, "It always worsens the objective"),
        ({"sql": PAY, "penalty": np.inf}, "For a rule that must hold, leave it out"),
        ({"sql": PAY, "penalty": True}, "penalty must be a number"),
        ({"sql": PAY, "penalty": [1, 2]}, "takes no list of penalties"),
        ({"sql": PAY, "penalty": "wieght"}, "column for the penalty"),
        ({"python": team_hours, "penalty": "weight"}, "needs sql"),
        ({"python": team_hours, "penalty": [1, 2], "max": [1, 2, 3]}, "3 bounds and 2 penalties"),
    ],
)
def test_an_unfit_penalty_is_refused(wish, message):
    with pytest.raises(tabga.TabgaError, match=message):
        Scorer(jobs({"max": 1} | wish, maximize=PAY))


def test_a_trade_off_refuses_wishes():
    goals = {"pay": {"maximize": PAY}, "toil": {"minimize": PAY}}
    with pytest.raises(tabga.TabgaError, match="Constraint wish: a trade-off has no one objective"):
        jobs({"sql": PAY, "max": 1, "penalty": 1}, objectives=goals)
