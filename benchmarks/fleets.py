"""Writes the stops and vans of a made-up day of deliveries: python benchmarks/fleets.py FOLDER [options]

Half of the stops lie in clusters. The problem files in benchmarks/routes/ run on these tables.
"""

import math
from pathlib import Path

import click
import numpy as np
import polars as pl

SIDE_PER_ROOT, STOPS_PER_CLUSTER, CLUSTER_SPREAD = 10, 25, 6
"""The square's side is this many times the root of the number of stops."""
LARGEST_DEMAND, SERVICE, STOPS_A_VAN, VAN_COST = 30, 10, 12, 100


def write_fleet(folder, stops, vans, window, seed, stops_a_van=STOPS_A_VAN):
    """`window` is the mean share of the day for which a stop is open. A van by itself can serve any one stop."""
    random, side = np.random.default_rng(seed), SIDE_PER_ROOT * math.sqrt(stops)
    centres = random.uniform(0, side, (stops // STOPS_PER_CLUSTER + 1, 2))
    clustered = random.normal(random.choice(centres, stops), CLUSTER_SPREAD)
    points = np.where(random.random((stops, 1)) < 0.5, clustered, random.uniform(0, side, (stops, 2)))
    points = np.vstack([random.uniform(0.3 * side, 0.7 * side, 2), points]).round().astype(int)
    away = np.ceil(np.hypot(*(points - points[0]).T)) + 1
    day = int(2 * away.max() + 2 * stops_a_van * SERVICE)
    middle, width = random.uniform(away, day - away - SERVICE), window * day * random.uniform(0.5, 1.5, stops + 1)
    opens, closes = np.maximum(middle - width / 2, 0).astype(int), np.minimum(np.ceil(middle + width / 2), day)
    opens[0], closes[0] = 0, day
    is_stop = np.arange(stops + 1) > 0
    columns = {"stop": range(stops + 1), "x": points[:, 0], "y": points[:, 1]}
    columns["demand"] = random.integers(1, LARGEST_DEMAND + 1, stops + 1) * is_stop
    if window:
        columns |= {"opens": opens, "closes": closes.astype(int), "service": SERVICE * is_stop}
    pl.DataFrame(columns).write_csv(folder / "stops.csv")
    capacity = max(stops_a_van * (LARGEST_DEMAND + 1) // 2, LARGEST_DEMAND)
    fleet = {"van": range(1, vans + 1), "depot": 0, "capacity": capacity, "cost": VAN_COST}
    pl.DataFrame(fleet).write_csv(folder / "vans.csv")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--stops", type=click.IntRange(1), default=100)
@click.option("--vans", type=click.IntRange(1), default=25)
@click.option("--window", type=click.FloatRange(0), default=0.15, help="As a share of the day; 0 for no times.")
@click.option("--stops-a-van", type=click.IntRange(1), default=STOPS_A_VAN, help="Sets the capacity and the day.")
@click.option("--seed", type=click.IntRange(0), default=100)
def main(folder, **options):
    if any(folder.glob("*.csv")):
        raise click.UsageError(f"{folder} already holds CSV files. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_fleet(folder, **options)


if __name__ == "__main__":
    main()
