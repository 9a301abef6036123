"""Schedules with other objectives and rules, beside CP-SAT: python benchmarks/scheduling.py [options]

The problem files are in benchmarks/schedules/, and shops.py makes up their tables. CP-SAT has the same rule, written by
hand, and the same time. A gap is tabga's, in percent above CP-SAT's value.
"""

from functools import partial
from pathlib import Path

from shops import write_shop
from variants import Variant, command_for


def shop(problem, **sizes):
    return Variant(Path(__file__).parent / "schedules" / f"{problem}.toml", "cpsat", partial(write_shop, **sizes))


VARIANTS = {
    "shop-tardiness": shop("tardiness", jobs=10, machines=10, tightness=1.3),
    "shop-earliness": shop("earliness", jobs=10, machines=10, tightness=1.4),
    "shop-deadlines": shop("deadlines", jobs=15, machines=10, tightness=1.3),
    "shop-noise": shop("noise", jobs=15, machines=10),
    "project-tardiness": shop("tardiness", jobs=90, tightness=0.7),
    "project-earliness": shop("earliness", jobs=60),
    "project-noise": shop("noise", jobs=90),
}
LARGE = {
    "large-shop": shop("finish", jobs=50, machines=20),
    "large-shop-tardiness": shop("tardiness", jobs=50, machines=20, tightness=1.5),
    "large-project": shop("finish", jobs=1000),
}

if __name__ == "__main__":
    command_for(__doc__, VARIANTS, LARGE)()
