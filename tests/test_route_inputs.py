"""Stops, vehicles, distances and times as people keep them, and what is refused before a run."""

import re
from datetime import time

import numpy as np
import pytest
import xlsxwriter

from tabga import Problem, TabgaError

STOPS = "stop,x,y,demand,opens,closes,service\nDepot,0,0,,0,100,\nMill,3,4,5,10,50,2\nQuay,6,8,7,,,2\n"
CLOCKED = "stop,x,y,opens,closes,service\nDepot,0,0,8:00,17:00,\nMill,3,4,9:00,9:30 am,10\nQuay,6,8,,,10\n"
VANS = "van,depot,capacity\nRed,Depot,7\nBlue,Depot,9\n"
LEGS = "origin,destination,distance\nDepot,Mill,5\nDepot,Quay,10\nMill,Quay,6\n"
DISTANCES = [[0, 5, 10], [5, 0, 6], [10, 6, 0]]
FLEET = {"vehicles": "vans", "depot": "depot", "demand": "demand", "capacity": "capacity"}
WINDOWS = {"opens": "opens", "closes": "closes", "service": "service"}
HOURLY, HOURS = STOPS.replace("service", "hour(s)"), {"service": "hour(s)"}
PLANE = {"travel": None, "coordinates": ["x", "y"]}


@pytest.fixture
def load(tmp_path):
    def problem(keys, **texts):
        texts = {"stops": STOPS, "vans": VANS, "travel": LEGS} | texts
        tables = {name: text if text.endswith(".xlsx") else f"{name}.csv" for name, text in texts.items()}
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text, "utf-8")
        tour = {"type": "route", "per": "stops", "travel": "travel"} | keys
        return Problem(tables=tables, variables={"tour": tour}, minimize="from tour select 1", folder=tmp_path)

    return problem


def distances(problem):
    return problem.space.blocks[0].domain.fleet.distance.tolist()


def started(problem):
    space = problem.space
    return space.decode(space.with_start(np.zeros((1, space.words), np.uint64)))["tour"][0]


@pytest.mark.parametrize(
    "travel",
    [
        LEGS,
        "From,To,km\nquay,DEPOT,10\nMill,Depot,5\nDepot,Mill,5\nMill,Quay,6\nMill,Elsewhere,1\n",
        ",Depot,Mill,Quay\nDepot,0,5,10\nMill,5,0,6\nQuay,10,6,0\n",
        "km;QUAY;Far;depot;Mill\nMill;6,0;1;5;-\nDepot;10;1;-;5\nQuay;-;1;10;6\n",
        ",Depot,Mill,Quay\nDepot,0\nMill,5,0\nQuay,10,6,0\n",
        ",Mill,Quay\nDepot,5,10\nMill,,6\n",
        ",Depot,Mill,Quay\nDepot,0,5,10\nMill,0,0,6\nQuay,0,0,0\n",
        ",Depot,Mill,Quay\nDepot,,0:05,0:10\nMill,,,0:06\nQuay,,,\n",
    ],
)
def test_distances_are_read_from_legs_or_from_a_matrix(load, travel):
    assert distances(load({}, travel=travel)) == DISTANCES


@pytest.mark.parametrize("labels", [(0, 1, 2), ("007", "010", "008"), ("DC", 1, 2)])
def test_a_matrix_may_have_numbers_as_labels_in_a_text_file_or_a_workbook(load, tmp_path, labels):
    rows = [["", *labels], *([label, *row] for label, row in zip(labels, DISTANCES, strict=True))]
    with xlsxwriter.Workbook(tmp_path / "travel.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    stops = "stop,demand\n" + "".join(f"{label},1\n" for label in labels)
    for travel in ("travel.xlsx", "\n".join(",".join(map(str, row)) for row in rows)):
        assert distances(load({}, stops=stops, travel=travel)) == DISTANCES


def test_a_matrix_goes_from_its_rows_to_its_columns(load):
    travel = ",Quay,Mill,Depot\nDepot,1,2,0\nMill,3,0,4\nQuay,0,5,6\n"
    assert distances(load({}, travel=travel)) == [[0, 2, 1], [4, 0, 3], [6, 5, 0]]


@pytest.mark.parametrize("columns", [["lat", "lng"], ["lng", "lat"]])
def test_latitude_and_longitude_give_kilometres_on_the_globe(load, columns):
    stops = "stop,lat,lng\nOrigin,0,0\nPole,90,0\nEast,0,1\n"
    found = distances(load(PLANE | {"coordinates": columns}, stops=stops))
    assert found[0] == pytest.approx([0, 10_007.56, 111.195], rel=1e-5)


def test_a_name_that_only_holds_the_letters_of_latitude_is_planar(load):
    stops = "stop,plate_x,along\nA,0,0\nB,3,4\n"
    assert distances(load(PLANE | {"coordinates": ["plate_x", "along"]}, stops=stops))[0] == [0, 5]


MINUTES = LEGS.replace("distance", "duration")


@pytest.mark.parametrize(
    ("keys", "texts"),
    [
        ({"speed": 60}, {}),
        ({"duration": "travel"}, {}),
        ({}, {"travel": LEGS.replace("distance", "drive_min")}),
        ({}, {"travel": "from,to,km,duration\nDepot,Mill,1,5\nDepot,Quay,1,10\nMill,Quay,1,6\n"}),
        ({}, {"travel": "from,to,km,secs\nDepot,Mill,1,300\nDepot,Quay,1,600\nMill,Quay,1,360\n"}),
        (PLANE | {"duration": "times"}, {"times": MINUTES, "stops": CLOCKED.replace(",10\n", ",0:10\n")}),
    ],
)
def test_beside_clock_times_a_length_of_time_is_read_in_its_unit(load, keys, texts):
    legs = started(load(WINDOWS | {"start": ["Mill", "Quay"]} | keys, **{"stops": CLOCKED} | texts))
    assert legs["arrival"].to_list() == [time(8, 5), time(9, 16), time(9, 36)]


def test_key_names_the_columns_that_tell_stops_and_vehicles_apart(load):
    texts = {"stops": "area,stop\nN,Depot\nN,Mill\nS,Quay\n", "vans": "depot,van\nDepot,Red\nDepot,Blue\n"}
    keys = {"key": ["stop", "van"], "vehicles": "vans", "depot": "depot", "start": {"Blue": ["Mill", "Quay"]}}
    assert started(load(keys, **texts)).row(0)[:4] == ("Blue", 1, "Depot", "Mill")


def test_a_vehicle_with_a_shift_leaves_when_that_begins(load):
    vans = "van,depot,capacity,opens\nRed,Depot,7,20\nBlue,Depot,9,\n"
    legs = started(load(FLEET | WINDOWS | {"start": [["Mill"], ["Quay"]]}, vans=vans))
    assert legs["arrival"].to_list() == [25, 32, 10, 22]


def test_lengths_of_time_are_changed_to_the_unit_of_the_variable(load):
    keys = HOURS | {"unit": "minutes", "opens": 480, "speed": 30, "start": ["Mill", "Quay"]}
    assert started(load(keys, stops=HOURLY))["arrival"].to_list() == [490, 622, 762]


def test_one_time_holds_for_every_vehicle(load):
    problem = load({"opens": "7:30 am", "closes": time(8), "speed": 60, "start": ["Mill", "Quay"]})
    assert started(problem)["arrival"].to_list() == [time(7, 35), time(7, 41), time(7, 51)]
    assert list(problem.constraints) == ["tour_home"]


def test_a_stop_that_only_a_detour_reaches_in_time_is_accepted(load):
    stops = STOPS.replace("7,,,2", "7,,18,2")
    assert distances(load(WINDOWS, stops=stops, travel=LEGS.replace(",10", ",99")))[0][2] == 99


@pytest.mark.parametrize(
    ("start", "texts"),
    [
        (["today", "turn"], {"stops": "stop,today,turn\nDepot,,\nMill,blue,20\nQuay,Blue,10\n"}),
        ("today", {"stops": "stop,today\nDepot,\nQuay,Blue\nMill,Blue\n"}),
        ("today", {"today": "van,stop\nBlue,Depot\nBlue,Quay\nBlue,Mill\nBlue,Depot\n"}),
        ("today", {"today": "vehicle,position,destination,load\nBlue,2,Mill,5\nBlue,1,Quay,12\n"}),
        ({"Blue": ["Quay", "Mill"]}, {}),
        ([[], ["Quay", "Mill"]], {}),
        ([{"vehicle": "Blue", "destination": "Quay"}, {"vehicle": "Blue", "destination": "Mill"}], {}),
    ],
)
def test_present_rounds_are_columns_a_table_or_lists(load, start, texts):
    legs = started(load({"vehicles": "vans", "depot": "Depot", "start": start}, **texts))
    assert legs.select("vehicle", "destination").rows() == [("Blue", "Quay"), ("Blue", "Mill"), ("Blue", "Depot")]


REFUSALS = [
    ({"travel": None}, {}, "needs travel"),
    ({"fixed": "x"}, {}, "takes no fixed"),
    ({"vehicles": "vans"}, {}, "vehicles need depot"),
    ({"capacity": 9}, {}, "capacity needs demand"),
    ({"depot": "Dep"}, {}, 'Unknown stop of stops "Dep". Known: Depot, Mill, Quay.'),
    (FLEET | {"depot": "home"}, {}, 'Unknown column of vans "home"'),
    (FLEET, {"vans": VANS + "Old,Yard,5\n"}, 'vans.csv row 4, column depot: Unknown stop of stops "Yard"'),
    (FLEET, {"vans": VANS + "Red,Depot,5\n"}, 'vans.csv row 4, column van: "Red" is also the key of an earlier row'),
    (FLEET, {"vans": VANS + "Old,Depot,\n"}, "vans.csv row 4, column capacity is empty"),
    (FLEET, {"vans": VANS + "A,Mill,1\nB,Quay,1\n"}, "every row of stops is a depot"),
    ({}, {"stops": STOPS + "Mill,1,1,1,,,1\n"}, 'stops.csv row 5, column stop: "Mill" is also the key'),
    ({}, {"stops": STOPS + "Weir,1,1,1,,,1\n"}, "travel.csv has no distance for stop Weir."),
    ({}, {"travel": LEGS.replace("Mill,Quay,6", "Mill,Quay,")}, "no distance from stop Mill to stop Quay."),
    ({}, {"travel": LEGS.replace("\nMill", "\nMil")}, 'It names "Mil", which is no stop of stops.'),
    ({}, {"travel": ",Depot,Mill,Quay\nDepot,,5,0:10\nMill,,,0:06\n"}, "column Mill of travel has bare numbers"),
    ({"key": "name"}, {}, 'Unknown key column "name"'),
    ({}, {"travel": LEGS + "Mill,Depot,4\n"}, "Some legs differ by direction, so each needs both"),
    ({}, {"travel": LEGS + "Mill,Quay,4\n"}, "another row gives the leg from stop Mill to stop Quay otherwise"),
    ({}, {"travel": LEGS.replace(",6", ",-6")}, "travel.csv row 4, column distance: -6 is below 0"),
    ({}, {"travel": "from,to,km,toll\nDepot,Mill,1,2\n"}, "It needs origin, destination and distance"),
    ({}, {"travel": ",Depot,Mill,Quay\nDepot,0,5,10\nMill,5,0,6\nMILL,10,6,0\n"}, "two rows for stop Mill"),
    (PLANE, {"stops": STOPS.replace("3,4", "3,")}, "stops.csv row 3, column y is empty"),
    (PLANE | {"coordinates": ["lat", "lon"]}, {"stops": "stop,lat,lon\nA,1,2\nB,95,2\n"}, "95 is not from -90 to 90"),
    (FLEET, {"stops": STOPS.replace("4,5,", "4,,")}, "stops.csv row 3, column demand: the demand is missing"),
    (FLEET, {"stops": STOPS.replace("4,5,", "4,9.5,")}, "stop Mill needs 9.5, but no vehicle carries more than 9."),
    (FLEET | {"demand": 9}, {}, "the stops need 18 in all, but the vehicles carry only 16"),
    (WINDOWS, {"stops": STOPS.replace("10,50", "60,50")}, "stop Mill opens at 60, after it closes at 50"),
    (WINDOWS, {"stops": STOPS.replace("10,50", "0,4")}, "stop Mill closes at 4, but no vehicle gets there before 5"),
    (WINDOWS, {"stops": STOPS.replace("10,50", "95,99")}, "vehicle 1 would be back at 102, and must be by 100"),
    (WINDOWS | {"speed": 40}, {}, 'the other times are bare numbers. Give the variable unit = "minutes"'),
    (WINDOWS, {"stops": CLOCKED}, "nothing says how long a leg takes"),
    (WINDOWS | {"unit": "minutes"}, {"stops": CLOCKED}, 'If travel holds times, that is duration = "travel"'),
    (HOURS | {"opens": 0}, {"stops": HOURLY, "travel": LEGS.replace("distance", "mins")}, "mins has its own unit"),
    (WINDOWS | {"speed": 40, "service": 2}, {"stops": CLOCKED}, "service is typically 2 beside clock times"),
    (WINDOWS | {"speed": 40, "service": 600}, {"stops": CLOCKED}, "service is typically 600 beside clock times"),
    (WINDOWS | {"speed": 40, "closes": "x"}, {"stops": CLOCKED}, "is not the same kind of time as 08:00:00 in opens"),
    (WINDOWS | {"speed": 40}, {"stops": CLOCKED.replace("8:00", "")}, "nothing says when vehicles leave stop Depot"),
    (WINDOWS | {"speed": 40}, {"stops": CLOCKED.replace("17:00", "2:00")}, "write all times with their dates"),
    (WINDOWS | {"speed": 40}, {"stops": CLOCKED.replace("17:00", "26:00")}, "row 2, column closes is past midnight"),
    ({"start": ["Mil"]}, {}, 'start: Unknown stop of stops "Mil"'),
    ({"start": ["Mill", "Quay", "Mill"]}, {}, "start: stop Mill is visited 2 times"),
    ({"start": "service"}, {}, "stops.csv row 4, column service: 2 comes twice in one round"),
    ({"start": [["Mill"], ["Quay"]]}, {}, "2 rounds for 1 vehicles"),
    (PLANE, {"stops": "stop,x,y\n" + "".join(f"S{n},1,{n % 7}\n" for n in range(3001))}, "the limit is 3,000"),
]


@pytest.mark.parametrize(("keys", "texts", "message"), REFUSALS, ids=[message[-40:] for *_, message in REFUSALS])
def test_bad_input_is_named(load, keys, texts, message):
    with pytest.raises(TabgaError, match=re.escape(message)):
        load(keys, **texts)
