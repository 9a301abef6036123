"""Deliveries with other objectives and rules, beside PyVRP or CP-SAT: python benchmarks/routing.py [options]

The problem files are in benchmarks/routes/, and fleets.py makes up their tables. Each specialist has the same rule,
written by hand, and the same time. A gap is tabga's, in percent above the specialist's value.
"""

from functools import partial
from pathlib import Path

from fleets import write_fleet
from variants import Variant, command_for


def fleet(problem, tool="pyvrp", **sizes):
    return Variant(Path(__file__).parent / "routes" / f"{problem}.toml", tool, partial(write_fleet, **sizes))


VARIANTS = {name: fleet(name, stops=100, vans=25, window=0.15) for name in ("distance", "fixed-cost", "seven-stops")}
VARIANTS["lateness"] = fleet("lateness", "cpsat", stops=18, vans=2, window=0.03)
LARGE = {"thousand-stops": fleet("distance", stops=1000, vans=150, window=0.15)}

if __name__ == "__main__":
    command_for(__doc__, VARIANTS, LARGE)()
