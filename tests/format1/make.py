"""Makes `history.zip`: a format 1 file, and the parcels that waited beside it while a viewer held it.

The archive was made by running this script with tabga installed from commit e473e7f. Later versions write other
formats, so they only import the problems. The tables are given in Python, so that the file holds no path.
"""

import tempfile
import zipfile
from pathlib import Path

import duckdb

import tabga

ARCHIVE = Path(__file__).with_name("history.zip")
ITEMS = {"item": list("abcdefghijkl"), "weight": [*range(3, 15)], "value": [7, 2, 9, 4, 12, 6, 15, 8, 11, 19, 5, 14]}
STOPS = {"stop": ["mill", "dock", "yard", "farm"], "km": [5, 3, 4, 9]}


def packing():
    return tabga.Problem(
        name="packing",
        tables={"items": ITEMS},
        variables={"take": tabga.Bool(per="items")},
        maximize="select coalesce(sum(value), 0) from items where take",
        constraints={"load": {"sql": "select coalesce(sum(weight), 0) from items where take", "max": 40}},
        outputs={"taken": "select count(*) from items where take"},
    )


def tour(stops=STOPS):
    return tabga.Problem(
        name="tour",
        tables={"stops": stops},
        variables={"turn": tabga.Order(per="stops")},
        minimize="select sum(km * turn) from stops",
    )


def trade_off():
    return tabga.Problem(
        name="trade_off",
        variables={"x": tabga.Real(0, 2), "kind": tabga.Choice(["flat", "steep"])},
        objectives={"near": {"minimize": "x * x"}, "far": {"minimize": "(2 - x) * if(kind = 'flat', 1, 3)"}},
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "old.duckdb")
        tabga.run(tour(), db, seed=1)
        tabga.run(trade_off(), db, seed=2, evaluations=80)
        tabga.run(packing(), db, seed=3, algorithm="sga", selection="rank", population=6, islands=2, generations=12)
        tabga.run(packing(), db, seed=4, evaluations=60)
        with duckdb.connect(db):
            tabga.run(tour({"stop": ["pier", "barn", "inn"], "km": [2, 8, 6]}), db, seed=5)
        with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive:
            for file in sorted(Path(folder).iterdir()):
                archive.write(file, file.name)


if __name__ == "__main__":
    main()
