"""Groups that a candidate leaves without rows, which SQL would drop unseen."""

import math

import numpy as np
import polars as pl
import pytest
from test_queries import mentioned

from tabga.errors import TabgaError
from tabga.model.reader import Reader
from tabga.problem.problem import Problem
from tabga.scoring.scorer import Scorer

NEAREST = "select town, min(km) as d from links join sites using (site) where open group by town"
TABLES = {
    "sites": pl.DataFrame({"site": ["x", "y"], "zone": [1, 2], "fee": [7, 9]}),
    "towns": pl.DataFrame({"town": ["a", "b"], "shire": ["n", "s"], "people": [2, 3]}),
    "links": pl.DataFrame({"town": ["a", "a", "b"], "site": ["x", "y", "y"], "km": [1, 4, 6]}),
    "opened": {"sql": "from sites where open"},
    "nearest": {"sql": NEAREST},
    "total": {"sql": "select site, sum(km) as total from links group by site"},
}
OPEN = np.array([[False, False], [True, False], [True, True]])
"""No site is open; only x, which does not reach town b; and both."""
NAN, SERVED = math.nan, "links natural join opened"
GROUP_VALUES = {
    f"select sum(d) from ({NEAREST})": [NAN, NAN, 7],
    "select sum(people * d) + 1 from nearest join towns using (town)": [NAN, NAN, 21],
    "select max(d) from nearest": [NAN, NAN, 6],
    "select sum(d) from nearest where town = 'a'": [NAN, 1, 1],
    "select sum(s) from (select sum(d) s from nearest join towns using (town) group by shire)": [NAN, NAN, 7],
    "select avg(d) from (select min(km) d from links l join sites s on l.site = s.site and open group by town)": [
        NAN,
        NAN,
        3.5,
    ],
    "with n(t, d) as (select town, min(km) from links natural join opened group by 1) select sum(d) from n": [
        NAN,
        NAN,
        7,
    ],
    "select sum(d) from (select town, min(km) d from links where site in (select site from opened) group by all)": [
        NAN,
        NAN,
        7,
    ],
    "select sum(km) from (select distinct on (town) km from links natural join opened order by town, km)": [
        NAN,
        NAN,
        7,
    ],
    "select sum(d) from (select min(abs(a.fee - b.fee)) d from sites a, sites b where b.open group by a.site)": [
        NAN,
        2,
        0,
    ],
    f"select sum(km) from (from {SERVED} qualify rank() over (partition by town order by km) = 1)": [NAN, NAN, 7],
    f"select sum(km) from (select *, rank() over (partition by town order by km) r from {SERVED}) where r = 1": [
        NAN,
        NAN,
        7,
    ],
    "select sum(if(d > 2, d, 0)) + sum(greatest(d - 2, 0)) from nearest": [NAN, NAN, 10],
    # These choose their groups, or know that some may be missing.
    "select sum(f) from (select min(fee) f from sites where open group by zone)": [0, 7, 16],
    "select sum(d) from (select min(km) d from links join opened using (site) group by links.site)": [0, 1, 5],
    f"select sum(d) from ({NEAREST} having count(*) > 0)": [0, 1, 7],
    "select sum(d) from nearest where d < 5": [0, 1, 1],
    "select sum(d) + 100 * (2 - count(*)) from nearest": [200, 101, 7],
    "select sum(if(d < 5, 1, 0)) from nearest": [0, 1, 1],
    "select sum(10 - d) from nearest": [0, 9, 13],
    "select sum(coalesce(d, 100)) from towns left join nearest using (town)": [200, 101, 7],
}
FEES = "(select site, sum(fee) as fees from opened group by site)"
KMS = "(select site, sum(km) as kms from links natural join opened where km > 1 group by site)"


def scorer(**words):
    return Scorer(
        Problem(
            tables=mentioned(TABLES, words),
            variables={"open": {"type": "bool", "per": "sites"}},
            **{"minimize": "1"} | words,
        )
    )


def test_a_total_over_a_min_has_no_value_where_a_group_has_lost_its_rows():
    built = scorer(constraints={f"c{n}": {"sql": sql, "max": 99} for n, sql in enumerate(GROUP_VALUES)})
    _, *readings = built.queries.read({"open": OPEN}, 3).values()
    np.testing.assert_equal({sql: each.values for sql, each in zip(GROUP_VALUES, readings, strict=True)}, GROUP_VALUES)
    assert not built.queries.notices


def test_such_a_total_is_still_read_into_the_model():
    built = scorer(minimize="select sum(d) from nearest")
    assert Reader(built.problem, built.queries).obstacles == {}


@pytest.mark.parametrize(
    "words",
    [
        {"sql": f"select site, fees + kms as value from {FEES} join {KMS} using (site)", "max": 5},
        {"sql": f"select site, fees as value, kms from {FEES} join {KMS} using (site)", "max": "kms", "per": "sites"},
        {"sql": f"select site, kms - total as value from {KMS} join total using (site)", "min": 0, "per": "sites"},
        {"sql": f"select site, fees - kms as value from {KMS} left join {FEES} using (site)", "max": 0},
        {"sql": f"select max(abs(fees - kms)) from {FEES} a, {KMS} b where a.site = b.site", "max": 5},
    ],
)
def test_a_join_that_may_drop_a_sum_that_is_past_its_bound_is_refused(words):
    with pytest.raises(TabgaError, match=r"Constraint c: it joins grouped totals.*FULL JOIN"):
        scorer(constraints={"c": words})


def test_a_join_that_keeps_such_sums_or_drops_them_on_purpose_is_accepted():
    meant = " join ".join(side.replace("by site", "by site having count(*) > 0") for side in (FEES, KMS))
    forms = {
        f"fees + kms as value from {FEES} full join {KMS}": [7],
        f"fees + kms as value from {meant}": [],
        f"fees - total as value from {FEES} join total": [6],
    }
    constraints = {f"c{n}": {"sql": f"select site, {sql} using (site)", "max": 5} for n, sql in enumerate(forms)}
    readings = scorer(constraints=constraints).queries.read({"open": OPEN[1:2]}, 1)
    assert [readings[name].values.tolist() for name in constraints] == list(forms.values())


def test_a_shortage_that_is_greatest_where_its_row_is_missing_needs_per():
    with pytest.raises(TabgaError, match=r"a missing row would pass\. Add per"):
        scorer(constraints={"c": {"sql": "select zone, zone - count(*) as value from opened group by zone", "max": 0}})
