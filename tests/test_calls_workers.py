"""Workers, timeouts and clusters, on real processes."""

import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from test_calls import X, program, score

import tabga
from tabga import Problem, TabgaError
from tabga.scoring.calls.plan import plan
from tabga.scoring.scorer import Scorer
from tabga.scoring.workers.pool import pickled

HANG = """
import subprocess
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], start_new_session=True)
with open("pids.tmp", "w") as file: file.write(f"{os.getppid()} {os.getpid()} {child.pid}")
os.replace("pids.tmp", "pids")
time.sleep(100)
"""
UNEVEN = """
import os, random, time
def cost(x, seed):
    from neighbour import TOKEN
    time.sleep(random.random() / 100)
    if os.path.exists(TOKEN):
        try:
            os.remove(TOKEN)
            os.kill(os.getpid(), 9)
        except FileNotFoundError:
            pass
    return (x - 20) ** 2 + seed % 7 + 1 // (x % 9)
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def leaves_no_orphan(folder):
    return eventually(lambda: all(is_gone(int(pid)) for pid in (folder / "pids").read_text().split()))


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler
    ) as started:
        yield started


def test_a_program_is_retried_and_timed_out_and_the_reason_is_stored(tmp_path):
    flaky = "if x == 1 and not os.path.exists('once'): open('once', 'w'); sys.exit(1)\nif x != 2: print(x); sys.exit()"
    problem = program(tmp_path, flaky + HANG, timeout=2, retries=1)
    problem = Problem(variables={"x": tabga.Int(min=0, max=3)}, minimize=problem.objectives["fitness"], folder=tmp_path)
    result = tabga.run(problem, db=tmp_path / "a.duckdb", evaluations=20, seed=1)
    rows = result.query("SELECT x, s.fitness, error FROM solutions s JOIN individuals USING (individual_id) ORDER BY x")
    assert rows.rows() == [(0, 0, None), (1, 1, None), (2, None, "timed out after 2 s"), (3, 3, None)]
    assert leaves_no_orphan(tmp_path)


def test_a_function_that_hangs_or_kills_its_worker_fails_alone():
    def risky(x):
        return os._exit(1) if x == 30 else time.sleep(100) if x == 0 else x

    scores = score(Problem(variables=X, minimize={"python": risky, "timeout": 1}), range(64), workers=2)
    np.testing.assert_array_equal(scores["fitness"], [np.nan if x in (0, 30) else x for x in range(64)])
    assert scores["error"][0] == "timed out after 1 s" and "died" in scores["error"][30]


def test_a_worker_imports_no_table_library():
    heavy = {"python": lambda x: len({"polars", "duckdb"} & set(sys.modules)), "timeout": 60}
    assert score(Problem(variables=X, minimize=heavy), [0])["fitness"].tolist() == [0]


def test_more_workers_than_the_limit_on_open_files_allows_are_refused(monkeypatch):
    resource = pytest.importorskip("resource")

    def at_most_256(kind, limits):
        if limits[0] > 256:
            raise ValueError("not allowed to raise maximum limit")

    monkeypatch.setattr(resource, "getrlimit", lambda kind: (128, 256))
    monkeypatch.setattr(resource, "setrlimit", at_most_256)
    Scorer(Problem(variables=X, minimize=doubled), workers=18).close()
    with pytest.raises(TabgaError, match="Use --workers 18 or fewer"):
        Scorer(Problem(variables=X, minimize=doubled), workers=19)


def test_what_is_sent_to_workers_holds_no_path_of_this_system(tmp_path):
    shipment = pytest.importorskip("tabga.scoring.workers.cluster").shipment
    problem = program(tmp_path, "print(x)")
    sent = pickled(dict(enumerate(plan(problem, is_local=True)))) + pickle.dumps(shipment(problem))
    assert b"run.py" in sent and b"pathlib" not in sent


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"] if os.name == "posix" else ["SIGTERM"])
def test_no_process_outlives_tabga(tmp_path, name):
    program(tmp_path, HANG)
    script = "import tabga\ntabga.run(tabga.Problem(variables={'x': tabga.Bool()}, minimize={'command': ['run.py']}))"
    (tmp_path / "unguarded.py").write_text(
        f"import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n{script}"
    )
    with subprocess.Popen([sys.executable, "unguarded.py"], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        assert eventually((tmp_path / "pids").exists)
        process.send_signal(getattr(signal, name))
        process.wait(30)
    assert leaves_no_orphan(tmp_path)


def test_the_history_is_the_same_for_one_worker_two_and_a_cluster_though_one_is_killed(tmp_path, cluster):
    token = tmp_path / "token"
    (tmp_path / "model.py").write_text(UNEVEN)
    (tmp_path / "neighbour.py").write_text(f"TOKEN = {str(token)!r}")
    problem = Problem(variables=X, minimize={"python": "model.py:cost"}, folder=tmp_path)

    def history(name, **where):
        result = tabga.run(problem, db=tmp_path / name, in_flight=6, evaluations=40, seed=1, **where)
        return result.query("FROM individuals ORDER BY individual_id").rows()

    alone = history("one.duckdb")
    for name, where in {"two": {"workers": 2}, "cluster": {"cluster": cluster.scheduler_address}}.items():
        token.touch()
        assert history(f"{name}.duckdb", **where) == alone
        assert not token.exists()


def test_files_reach_a_cluster_that_loses_a_worker(tmp_path, cluster):
    (folder := tmp_path / "problem").mkdir()
    (folder / "model.py").write_text("from parts.sizes import N\ndef cost(x): return N * x")
    (folder / "parts").mkdir()
    (folder / "parts" / "sizes.py").write_text("N = 3")
    (folder / "offset.txt").write_text("10")
    program(folder, "time.sleep(0.1); print(x + int(open('offset.txt').read()))")
    outputs = {"other": {"command": ["./run.py"], "files": ["offset.txt"]}}
    problem = Problem(variables=X, minimize={"python": "model.py:cost"}, outputs=outputs, folder=folder)
    scorer = Scorer(problem, cluster=cluster.scheduler_address)
    try:
        shutil.rmtree(folder)  # The workers that replace these can only use what was sent.
        for nanny in cluster.workers.values():
            psutil.Process(nanny.pid).kill()
        scores = scorer(problem.space.genomes(np.arange(4)[:, None]), np.arange(4))
    finally:
        scorer.close()
    assert (scores["fitness"].tolist(), scores["measures"][:, 0].tolist()) == ([0, 3, 6, 9], [10, 11, 12, 13])


def test_a_function_from_the_users_own_module_reaches_a_cluster(cluster):
    problem = Problem(variables=X, minimize=doubled)
    assert score(problem, [1, 2], cluster=cluster.scheduler_address)["fitness"].tolist() == [2, 4]


def doubled(x):
    return 2 * x


def test_a_cluster_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("tabga.scoring.workers.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent, pytest.raises(TabgaError, match="No Dask scheduler answers"):
        silent.bind(("127.0.0.1", 0))
        Scorer(Problem(variables=X, minimize=doubled), cluster=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
