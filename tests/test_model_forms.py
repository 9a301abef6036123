"""The rarer forms of SQL, which the generated queries lack, are read too."""

from contextlib import closing
from types import SimpleNamespace

from test_queries_forms import BATCHED, sampled

from tabga.model.reader import Reader

RARE = (
    *("geomean", "wavg", "right join", "anti join", "> all", "lateral", "intersect", "by name", "materialized"),
    *("qualify", "offset 1", "distinct on", "l[u]", "unnest(range", "(pivot", "from links limit 1", "having k"),
    "not in (select nullif",
)


def test_a_rare_form_is_read_and_agrees_with_its_query():
    forms = {f"form{index}": sql for index, sql in enumerate(BATCHED) if any(word in sql for word in RARE)}
    with closing(sampled(1, maximize="x", outputs=forms)[0]) as scorer:
        as_objectives = SimpleNamespace(
            wishes=[], objectives=forms, constraints={}, own_constraints={}, outputs={}, space=scorer.problem.space
        )
        reader = Reader(as_objectives, scorer.queries)
    assert {forms[name]: obstacle for name, obstacle in reader.obstacles.items()} == {}
    assert len(reader.sketches) == len(RARE)
