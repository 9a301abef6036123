"""State that cannot be read is no error: the search goes on from its stored rows."""

import zipfile

import duckdb
import numpy as np
import pytest
from format1 import make_calls
from kit import batch, history, ones, rugged, sql

import tabga
from tabga.api.wiring import loop_for
from tabga.search.book.sga import Genetic
from tabga.search.engine.settings import Limits
from tabga.search.engine.state import UnreadableState
from tabga.search.presets import settings_for

NOTICE = "goes on from its stored history"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "h.duckdb"


def damage_state(db):
    with duckdb.connect(db) as connection:
        connection.execute("update tabga_store.searches set state = state[:octet_length(state) // 2]")


def goes_on(db, problem, caplog, evaluations):
    before = history(db)
    result = tabga.run(problem, db, resume=True, evaluations=evaluations)
    after = history(db)
    assert NOTICE in caplog.text
    for name in ("individuals", "populations", "generations", "migrations"):
        assert set(before[name]) <= set(after[name]), name
    for run, *_ in before["runs"]:
        assert [row[1] for row in after["individuals"] if row[0] == run] == [*range(1, evaluations + 1)]
        generations = [row[1] for row in after["generations"] if row[0] == run]
        assert generations == [*range(len(generations))]
    assert len(after["runs"]) == len(before["runs"])
    return result


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: arrays | {"version": np.array("1")},
        lambda arrays: {name: array for name, array in arrays.items() if name != min(arrays)},
        lambda arrays: {name: array[None] if array.ndim else array for name, array in arrays.items()},
    ],
    ids=["version", "missing", "reshaped"],
)
def test_any_unreadable_state_is_noticed(change):
    loop = loop_for(ones(), settings_for({}, {}), Limits())
    loop.restore(loop.save())
    with pytest.raises(UnreadableState):
        loop.restore(change(loop.save()))


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "auto", "runs": 2},
        {"algorithm": "eclectic", "population": 6, "islands": 2, "migration_interval": 2},
        {"algorithm": "vasconcelos", "population": 200},
        {"algorithm": "nahc"},
    ],
    ids=str,
)
def test_the_search_breeds_on_from_its_best_stored_rows(db, caplog, options):
    best = tabga.run(rugged(), db, evaluations=103, seed=2, **options).best
    damage_state(db)
    assert goes_on(db, rugged(), caplog, 450).best.fitness >= best.fitness
    assert sql(db, "select count(*) > 0 from individuals where individual_id > 103 and parent_1 <= 103") == [(True,)]
    fresh = "select run_id, genome from individuals where origin = 'random' group by all having count(*) > 1"
    assert sql(db, fresh) == []


def test_nothing_is_paid_for_twice_and_a_later_resume_is_exact(db, caplog):
    calls = []
    problem = tabga.Problem(variables={"x": tabga.Int(0, 63)}, maximize=lambda x: calls.append(x) or x)
    best = tabga.run(problem, db, evaluations=20, seed=1).best
    damage_state(db)
    goes_on(db, problem, caplog, 40)
    checked = calls.pop(20)
    assert (checked, len(calls), len(set(calls))) == (best.variables["x"], 40, 40)
    tabga.run(problem, db, resume=True, evaluations=50)
    assert caplog.text.count(NOTICE) == 1


def test_a_renamed_attribute_and_reordered_origins_change_no_old_row(db, caplog, monkeypatch):
    tabga.run(ones(), db, algorithm="sga", population=10, evaluations=30, seed=1)
    make = Genetic.__init__

    def later_version(self, context):
        make(self, context)
        self.origins, self.renamed = (*self.origins[:-2], "crossover", "novelty"), 0

    monkeypatch.setattr(Genetic, "__init__", later_version)
    monkeypatch.setattr(Genetic, "state", (*Genetic.state, "renamed"))
    goes_on(db, ones(), caplog, 90)
    assert sql(db, "select distinct origin from individuals where individual_id > 30 and parent_2 > 0") == [
        ("novelty",)
    ]


def test_a_finished_run_keeps_its_answer_front_and_means(tmp_path, caplog):
    x = {"x": tabga.Real(0, 1, size=2)}
    objectives = {"a": {"minimize": batch(lambda x: x[:, 0])}, "b": {"maximize": batch(lambda x: x.prod(axis=1))}}
    noisy = tabga.Problem(variables=x, minimize=batch(lambda x, seed: x.sum(axis=1) + seed % 7))
    standing = "select best, best_individual_id, samples, front, stop_reason, generations from tabga_store.runs"
    for index, problem in enumerate([tabga.Problem(variables=x, objectives=objectives), noisy]):
        db = tabga.run(problem, tmp_path / f"{index}.duckdb", evaluations=200, seed=1).db
        ((best, *rest),) = sql(db, standing)
        damage_state(db)
        tabga.run(problem, db, resume=True)
        assert sql(db, standing) == [(pytest.approx(best), *rest)]
        goes_on(db, problem, caplog, 300)


@pytest.fixture
def old(tmp_path):
    with zipfile.ZipFile(make_calls.ARCHIVE) as archive:
        archive.extractall(tmp_path)
    return tmp_path / "old.duckdb"


def test_format_1_runs_of_files_programs_and_callables_resume(old):
    before = history(old)
    for name, evaluations in {"file": 50, "program": 4, "callable": 50, "seeded": 50, "noisy": 99}.items():
        tabga.run(make_calls.problem(name, old.parent), old, resume=True, evaluations=evaluations)
    after = history(old)
    assert all(set(before[name]) < set(after[name]) for name in ("individuals", "populations"))
    assert sql(old, "select evaluations, samples is not null from runs") == [
        *[(50, False), (4, False), (50, False), (50, False), (99, True)]
    ]


def test_a_format_1_run_of_a_changed_problem_is_refused(old):
    (old.parent / "sizes.py").write_text("AIM = 701\n")
    with pytest.raises(tabga.TabgaError, match=r"change to the file sizes\.py"):
        tabga.run(make_calls.problem("file", old.parent), old, resume=True)
    with pytest.raises(tabga.TabgaError, match=r"the fitness of individual \d+ of run 3 was"):
        tabga.run(make_calls.problem("callable", old.parent, aim=5), old, resume=True)


def test_genomes_of_another_coding_start_a_new_run(db):
    best = tabga.run(ones(), db, evaluations=20, seed=1).best
    with duckdb.connect(db) as connection:
        connection.execute(
            """update tabga_store.problems set description = json_merge_patch(description, '{"coding": "x"}')"""
        )
    result = tabga.run(ones(), db, resume=True, evaluations=1)
    assert (result.run_id, result.best.fitness) == (2, best.fitness)
