import pytest
from kit import ones, sql

import tabga

TRUNCATION = """
select population.slot from spins
join population on population.run_id = spins.run_id and population.rank = 1 + floor(spins.point * 2)
order by spin;  -- the best two
"""
OLDEST = "select slot from candidates qualify row_number() over (partition by run_id order by individual_id) <= 3"


def run(folder, role, query, **options):
    (folder / "rule.sql").write_text(query)
    options = {"algorithm": "sga", "population": 6, "generations": 4, "seed": 1, role: folder / "rule.sql", **options}
    return tabga.run(ones(), folder / "rule.duckdb", **options).db


def test_a_selection_file_picks_the_parents(tmp_path):
    ranks = sql(
        run(tmp_path, "selection", TRUNCATION, runs=2),
        "select distinct p.rank from individuals i join populations p "
        "on (p.run_id, p.individual_id) = (i.run_id, i.parent_1) order by all",
    )
    assert ranks == [(1,), (2,)]


@pytest.mark.parametrize("algorithm", ["sga", "auto"])
def test_an_elitism_file_picks_the_survivors(tmp_path, algorithm):
    db = run(tmp_path, "elitism", OLDEST, algorithm=algorithm)
    assert sql(db, "select distinct individual_id from populations order by all") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select slott from population", "slott"),
        ("select individual_id from population", "column slot"),
        ("select slot + 99 as slot from population", "no individual has"),
        ("select slot from population order by random()", "no seed repeats"),
        ("select slot from population; select 1", "one SELECT"),
        ("select slot from population, 'rule.sql'", "Your selection rule"),
        ("select slot from population where false", "picked nobody"),
    ],
)
def test_a_faulty_rule_is_explained(tmp_path, query, message):
    with pytest.raises(tabga.TabgaError, match=message):
        run(tmp_path, "selection", query)
    assert [path.name for path in tmp_path.iterdir()] == ["rule.sql"]
