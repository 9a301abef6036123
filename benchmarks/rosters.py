"""Writes the tables of a made-up nurse roster: python benchmarks/rosters.py FOLDER [options]

The cover asks for nearly all the hours that the staff may work.
"""

from pathlib import Path

import click
import numpy as np
import polars as pl

SHIFT_MINUTES, NIGHT_MINUTES, WEEK_MINUTES = 480, 600, 2160
FULL_TIME_SHARE, PART_TIME_HOURS, LEAST_HOURS = 0.75, 0.6, 0.875
"""The share of the staff who work full time, the share of their hours that others work, and of hours that are owed."""
NIGHT_SHARE, BARRED_CHANCE = 0.25, 0.15
"""The share of days that may be night shifts, and the chance that a nurse may not work a shift at all."""
DAYS_PER_LEAVE, DAYS_PER_REQUEST, LONGEST_REQUEST, HEAVIEST_REQUEST, WANTED_CHANCE = 14, 9, 5, 3, 0.6
TIGHTNESS, COVER_SPREAD, UNDER_COST, OVER_COST = 0.95, 0.22, 100, 1


def contracts(random, nurses, weeks):
    for rank, nurse in enumerate(nurses):
        is_full_time = rank < FULL_TIME_SHARE * len(nurses)
        most = round(weeks * WEEK_MINUTES * (1 if is_full_time else PART_TIME_HOURS))
        yield {
            "nurse": nurse,
            "min_minutes": int(LEAST_HOURS * most) // SHIFT_MINUTES * SHIFT_MINUTES,
            "max_minutes": most,
            "max_run": int(random.choice([5, 5, 6])),
            "min_run": 2 if is_full_time else 1,
            "min_rest": int(random.choice([2, 2, 3])) if is_full_time else 2,
            "max_weekends": weeks // 2 if is_full_time else 3 * weeks // 4,
        }


def quotas(random, nurses, days, shifts):
    """The last shift is the night. Each nurse has one of the others that is never barred."""
    for rank, nurse in enumerate(nurses):
        usual = shifts[rank % (len(shifts) - 1)]
        for shift in shifts:
            is_barred = shift != usual and random.random() < BARRED_CHANCE
            most = int(NIGHT_SHARE * days) if shift == shifts[-1] else days
            yield {"nurse": nurse, "shift": shift, "most": 0 if is_barred else most}


def leave(random, nurses, days):
    for nurse in nurses:
        for day in sorted(random.choice(days, days // DAYS_PER_LEAVE, replace=False).tolist()):
            yield {"nurse": nurse, "day": day}


def requests(random, nurses, days, shifts):
    """A wish covers a few days in a row, and replaces any earlier wish on those days."""
    for nurse in nurses:
        wishes = {}
        for start in random.integers(days, size=days // DAYS_PER_REQUEST).tolist():
            wish = {
                "shift": str(random.choice(shifts)),
                "weight": int(random.integers(HEAVIEST_REQUEST)) + 1,
                "wanted": random.random() < WANTED_CHANCE,
            }
            end = start + random.integers(LONGEST_REQUEST) + 1
            wishes |= dict.fromkeys(range(start, min(end, days)), wish)
        for day in sorted(wishes):
            yield {"nurse": nurse, "day": day, **wishes[day]}


def cover(random, staff, days, shifts):
    mean = TIGHTNESS * sum(row["max_minutes"] for row in staff) / SHIFT_MINUTES / days / len(shifts)
    for day in range(days):
        for shift in shifts:
            needed = max(round(random.normal(mean, COVER_SPREAD * mean)), 0)
            yield {"day": day, "shift": shift, "needed": needed, "under_cost": UNDER_COST, "over_cost": OVER_COST}


def write_roster(folder, staff_count, days, shift_count, seed):
    """Day 0 is a Monday, and no shift may follow a later one."""
    random = np.random.default_rng(seed)
    nurses = [f"N{number + 1}" for number in range(staff_count)]
    shifts = [f"S{number + 1}" for number in range(shift_count)]
    staff = list(contracts(random, nurses, days // 7))
    tables = {
        "staff": staff,
        "days": [{"day": day, "week": day // 7, "is_weekend": day % 7 >= 5} for day in range(days)],
        "shifts": {"shift": ["off", *shifts], "minutes": [0, *[SHIFT_MINUTES] * (shift_count - 1), NIGHT_MINUTES]},
        "forbidden": [{"shift": late, "next_shift": early} for at, late in enumerate(shifts) for early in shifts[:at]],
        "quotas": quotas(random, nurses, days, shifts),
        "leave": leave(random, nurses, days),
        "requests": requests(random, nurses, days, shifts),
        "cover": cover(random, staff, days, shifts),
    }
    for name, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / f"{name}.csv")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--staff", type=click.IntRange(1), default=30)
@click.option("--days", type=click.IntRange(DAYS_PER_LEAVE), default=28)
@click.option("--shifts", type=click.IntRange(2), default=4)
@click.option("--seed", type=click.IntRange(0), default=1)
def main(folder, staff, days, shifts, seed):
    if any(folder.glob("*.csv")):
        raise click.UsageError(f"{folder} already holds CSV files. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_roster(folder, staff, days, shifts, seed)


if __name__ == "__main__":
    main()
