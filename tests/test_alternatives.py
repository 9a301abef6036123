"""For each type of variable, an alternative is the best plan that really differs, by a count that is made here anew."""

from contextlib import closing
from itertools import pairwise, permutations, product

import numpy as np
import pytest

import tabga
from tabga.api.surveying import decisions, relabellings
from tabga.scoring.scorer import Scorer
from tabga.variables.points import genomes_of

pytestmark = pytest.mark.usefixtures("hurried")

PLACES = {"stop": ["Yard", *"ABCDE"], "x": [0, 4, 9, 7, -3, -6], "y": [0, 1, 5, -4, 8, 2], "load": [0, 1, 1, 1, 1, 1]}
POINTS = dict(zip(PLACES["stop"], np.array(PLACES["x"]) + 1j * np.array(PLACES["y"]), strict=True))


def two_plans(problem, tmp_path):
    result = tabga.run(problem, tmp_path / "t.duckdb", alternatives=2, evaluations=400, seed=1)
    return result.best, *result.alternatives


def links(*rounds):
    return {frozenset(pair) for stops in rounds for pair in pairwise(stops)}


def length(*rounds):
    return sum(abs(POINTS[one] - POINTS[other]) for stops in rounds for one, other in pairwise(stops))


def test_a_number_differs_once_it_has_moved_by_a_tenth_of_the_largest(tmp_path):
    problem = tabga.Problem(
        tables={"plan": {"item": list("abcde"), "worth": [9, 7, 4, 3, 1]}},
        variables={"make": tabga.Int(0, 100, per="plan")},
        maximize="select sum(worth * make) from plan",
    )
    best, other = two_plans(problem, tmp_path)
    assert best.variables["make"].tolist() == [100] * 5
    assert other.variables["make"].tolist() == [100, 100, 100, 90, 90]


def test_a_tour_is_the_same_from_any_start_and_in_either_direction(tmp_path):
    problem = tabga.Problem(
        tables={"stops": PLACES},
        variables={"turn": tabga.Order(per="stops")},
        minimize="select sum(sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2)) from stops a, stops b "
        "where b.turn = a.turn % 6 + 1",
    )
    best, other = two_plans(problem, tmp_path)
    lengths = sorted({round(length(("Yard", *order, "Yard")), 6) for order in permutations("ABCDE")})
    assert [best.fitness, other.fitness] == pytest.approx(lengths[:2])
    moved = np.count_nonzero(best.variables["turn"] != other.variables["turn"])
    assert 2 <= moved <= 3  # It starts where it is most like the answer.


def deliveries():
    tour = tabga.Route(per="stops", vehicles="vans", depot="Yard", coordinates=["x", "y"], demand="load", capacity=3)
    tables = {"stops": PLACES, "vans": {"van": ["u", "v"]}}
    return tabga.Problem(tables=tables, variables={"tour": tour}, minimize="select sum(distance) from tour")


def rounds_of(answer):
    legs = answer.variables["tour"]
    return [["Yard", *(leg["destination"] for leg in legs if leg["vehicle"] == van)] for van in "uv"]


def test_a_route_differs_by_its_links_whichever_van_drives_which_way(tmp_path):
    best, other = two_plans(deliveries(), tmp_path)
    kept = links(*rounds_of(best))
    plans = [
        (("Yard", *order[:cut], "Yard"), ("Yard", *order[cut:], "Yard"))
        for order, cut in product(permutations("ABCDE"), (2, 3))
    ]
    different = [plan for plan in plans if len(links(*(stops[:-1] for stops in plan)) - kept) >= 2]
    assert best.fitness == pytest.approx(min(length(*plan) for plan in plans))
    assert other.fitness == pytest.approx(min(length(*plan) for plan in different))


def test_a_route_takes_the_vans_and_the_directions_of_the_answer():
    def legs(**rounds):
        rows = [(van, stop) for van, stops in rounds.items() for stop in [*stops, "Yard"]]
        return {"tour": [{"vehicle": van, "destination": stop} for van, stop in rows]}

    problem = deliveries()
    plans = [legs(u="ABC", v="DE"), legs(u="ED", v="CBA"), legs(u="CBA", v="ED")]
    answer, twin, renamed = genomes_of(problem.space, plans)[0][:, None]
    with closing(Scorer(problem)) as scorer:
        assert np.array_equal(relabellings(decisions(scorer, answer), problem.space, twin), [renamed, answer])


def test_a_schedule_differs_by_the_tasks_that_overtake(tmp_path):
    takes = np.array([1, 2, 4, 7, 11])
    problem = tabga.Problem(
        tables={"tasks": {"task": list("abcde"), "takes": takes, "saw": ["saw"] * 5}},
        variables={"begins": tabga.Schedule(per="tasks", duration="takes", needs="saw")},
        minimize="select sum(begins) from tasks",
    )
    best, other = two_plans(problem, tmp_path)
    waits = {order: takes[list(order)].cumsum()[:-1].sum() for order in permutations(range(5))}
    overtakings = {order: sum(order.index(task + 1) < order.index(task) for task in range(4)) for order in waits}
    assert best.fitness == min(waits.values())
    assert other.fitness == min(wait for order, wait in waits.items() if overtakings[order] >= 2)
