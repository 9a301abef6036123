"""A route's genome, and the legs that numpy and SQL make of it."""

from datetime import datetime, time, timedelta
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import client

from tabga import Route
from tabga.database import Stream
from tabga.inputs import InputTable
from tabga.variables.base import constants_name
from tabga.variables.genomes import unpack
from tabga.variables.space import Space

MONDAY = datetime(2030, 5, 6)
TIMES = {
    "numbers": lambda minutes: float(minutes),
    "clock": lambda minutes: (MONDAY + timedelta(minutes=float(minutes))).time(),
    "dates": lambda minutes: MONDAY + timedelta(hours=20, minutes=float(minutes)),
}


def space_of(frames, **keys):
    tables = {name: InputTable(name, pl.DataFrame(frame)) for name, frame in frames.items()}
    return Space({"tour": Route(per="stops", **keys)}, tables)


def driven(rounds, stops, vans, minutes, tell):
    """The legs by the definition, in exact fractions."""
    for van, depot in zip(vans["van"], vans["depot"], strict=True):
        here, now = depot, stops[depot]["opens"] + stops[depot]["service"]
        load = sum(stops[stop]["demand"] for stop in rounds.get(van, []))
        for position, stop in enumerate([*rounds[van], depot] if van in rounds else [], 1):
            now += minutes[here, stop]
            yield van, position, here, stop, float(2 * minutes[here, stop]), tell(now), float(load)
            now = max(now, stops[stop]["opens"]) + stops[stop]["service"]
            here, load = stop, load - stops[stop]["demand"]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(3, 9), st.integers(1, 4), st.sampled_from(list(TIMES)), st.integers(0, 999))
def test_numpy_and_sql_give_the_legs_of_the_definition(places, vehicles, kind, seed):
    random, tell = np.random.default_rng(seed), TIMES[kind]

    def tenths(most):
        return Fraction(int(random.integers(10 * most)), 10)

    names = [f"it's {place}" for place in range(places)]
    stops = {name: {"demand": tenths(9), "opens": tenths(300), "service": tenths(20)} for name in names}
    minutes = {(one, other): tenths(60) for one in names for other in names}
    vans = {"van": list(range(vehicles, 0, -1)), "depot": random.choice(names[1:3], vehicles).tolist()}
    rows = [(name, float(each["demand"]), tell(each["opens"]), float(each["service"])) for name, each in stops.items()]
    legs = [(*pair, float(2 * span), float(span)) for pair, span in minutes.items()]
    frames = {
        "stops": pl.DataFrame(rows, ["stop", "demand", "opens", "service"], orient="row"),
        "travel": pl.DataFrame(legs, ["origin", "destination", "distance", "duration"], orient="row"),
        "vans": vans,
    }
    columns = {key: key for key in ("depot", "travel", "demand", "opens", "service")}
    space = space_of(frames, vehicles="vans", unit="minutes", **columns)
    (block,) = space.blocks
    anything = random.integers(0, 2**64, (4, space.words), np.uint64)
    genomes = space.repair(anything, lambda count: random.random((4, count)))
    assert (space.repair(genomes, lambda count: random.random((4, count))) == genomes).all()
    assert not block.domain.may_be_invalid(space.codes(genomes)).any()

    texts = ["".join(map(str, row)) for row in unpack(genomes, space.bits).astype(int)]
    with client().cursor() as connection:
        connection.register(constants_name("tour"), Stream(block.domain.constants))
        query = f"select {block.sql('g')} from (select unnest(?)::bit as g), {constants_name('tour')}"
        in_sql = connection.execute(query, [texts]).fetchall()
    for frame, (stored,) in zip(block.values(genomes), in_sql, strict=True):
        rounds = {van: own["destination"].to_list()[:-1] for (van,), own in frame.group_by("vehicle")}
        assert sorted(stop for own in rounds.values() for stop in own) == sorted({*names} - {*vans["depot"]})
        assert frame.rows() == list(driven(rounds, stops, vans, minutes, tell))
        assert frame.to_dicts() == stored


@pytest.mark.parametrize(("vehicles", "count"), [(1, 6), (2, 24), (3, 60)])
def test_every_set_of_rounds_has_one_number(vehicles, count):
    stops = {"stop": list("DABC"), "x": range(4), "y": range(4)}
    space = space_of({"stops": stops}, vehicles=vehicles, depot="D", coordinates=["x", "y"])
    codes = space.blocks[0].domain.unrank(np.arange(count))
    assert 10**space.magnitude == pytest.approx(count)
    assert not space.blocks[0].domain.may_be_invalid(codes).any()
    assert len({tuple(frame.rows()) for frame in space.decode(space.genomes(codes))["tour"]}) == count


def test_a_round_that_passes_midnight_does_not_look_early():
    stops = {"stop": list("DAB"), "x": [0, 50, -50], "y": [0, 0, 0], "opens": [time(21), None, None]}
    space = space_of({"stops": stops}, coordinates=["x", "y"], speed=50, opens="opens", start=["A", "B"])
    (legs,) = space.decode(space.with_start(np.zeros((1, 1), np.uint64)))["tour"]
    assert legs["arrival"].to_list() == [time(22), time(23, 59, 59), time(23, 59, 59)]
    assert '["23:59:58"]' in space.blocks[0].domain.constraints["tour_home"]["sql"]
