"""Runs calls on a Dask cluster. Each Dask worker keeps worker processes, just as tabga's own process does."""

import asyncio
import inspect
import multiprocessing
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, TypeAlias, cast

import cloudpickle
from distributed import Client, KilledWorker, Reschedule, WorkerPlugin, get_worker
from loky.process_executor import ShutdownExecutorError

from tabga.errors import TabgaError
from tabga.problem.problem import Problem
from tabga.scoring.calls.call import Call, Columns, Report, Trouble
from tabga.scoring.calls.files import code_files, data_files, named_files
from tabga.scoring.calls.function import Function
from tabga.scoring.calls.results import failure_text, is_users
from tabga.scoring.workers.pool import pickled
from tabga.scoring.workers.worker import DIED, Workers

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60
MAX_SHIPPED = 200_000_000

Parts: TypeAlias = tuple[str, ...]
"""A path's drive and names. A Path from Windows would not load on Linux."""


class Cluster:
    def __init__(self, calls: dict[int, Call], problem: Problem, address: str) -> None:
        self.address, self.name = address, f"tabga-{uuid.uuid4().hex}"
        with by_value(calls, problem.folder):
            plugin = RunPlugin(self.name, pickled(calls), problem.folder.parts, shipment(problem))
        try:
            self.client = cast(Any, Client)(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            fix = "Start one with `dask scheduler`, and give the address that it prints"
            raise TabgaError(f"No Dask scheduler answers at {address} ({error}). {fix}.") from None
        try:
            self.register(plugin)
        except BaseException:
            self.close()
            raise
        self.executor = self.client.get_executor(pure=False)
        self.threads, self.counted = 1, -1.0

    def register(self, plugin: "RunPlugin") -> None:
        try:
            self.client.wait_for_workers(1, FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise TabgaError(f"The cluster has no workers. Start some with `dask worker {self.address}`.") from None
        # The scheduler forgets this task when the client goes, which tells the plugins that the run is over.
        self.sign_of_life = self.client.submit(int, key=self.name)
        try:
            self.client.register_plugin(plugin, name=self.name)
        except Exception as error:
            fix = "Install the same Python and tabga[cluster] on every machine"
            raise TabgaError(f"The cluster cannot take the problem: {failure_text(error)}. {fix}.") from None

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise TabgaError(f"the scheduler at {self.address} is gone. Start it again and use --resume.") from None

    def slots(self) -> int:
        if monotonic() > self.counted + 1:
            with self.connected():
                self.threads, self.counted = max(1, sum(self.client.nthreads().values())), monotonic()
        return self.threads

    def submit(self, index: int, columns: Columns, count: int, timeout: float | None) -> Future[Report | Trouble]:
        with self.connected():
            future: Future[Report | Trouble] = self.executor.submit(
                run_on_node, self.name, index, columns, count, timeout
            )
        return future

    def outcome(self, future: Future[Report | Trouble]) -> Report | Trouble:
        with self.connected(), suppress(KilledWorker):
            return future.result()
        return DIED

    def close(self) -> None:
        with suppress(Exception):  # The scheduler may be what failed.
            self.client.unregister_worker_plugin(self.name)
        self.client.close()


class RunPlugin(WorkerPlugin):
    """What a run keeps on each Dask worker, those that join later included."""

    def __init__(self, name: str, payload: bytes, folder: Parts, files: dict[Parts, tuple[bytes, int]]) -> None:
        self.name, self.payload, self.folder, self.files = name, payload, folder, files

    def setup(self, worker: Any) -> None:
        # Dask marks its workers as daemons, which may start no process.
        multiprocessing.current_process().daemon = False
        self.scratch = TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True)
        self.workers = Workers(self.payload, self.unpack(Path(self.scratch.name).resolve()))
        self.watcher = asyncio.ensure_future(self.watch(worker))

    def unpack(self, root: Path) -> Path:
        """The problem's folder on this machine: itself on a shared disk, or else a copy of the files."""
        same = (
            Path(*parts).is_file() and Path(*parts).read_bytes() == content
            for parts, (content, _) in self.files.items()
        )
        if Path(*self.folder).is_dir() and all(same):
            return Path(*self.folder)
        for parts, (content, mode) in self.files.items():
            copy = root.joinpath(*parts[1:])
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            copy.chmod(mode)
        folder = root.joinpath(*self.folder[1:])
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    async def watch(self, worker: Any) -> None:
        """Clear up after a tabga that was killed."""
        alive = True
        while alive:
            await asyncio.sleep(2)
            with suppress(OSError):
                alive = (await worker.scheduler.get_task_status(keys=[self.name]))[self.name] is not None
        with suppress(ValueError):  # Another worker was first.
            await worker.scheduler.unregister_worker_plugin(name=self.name)

    async def teardown(self, worker: Any) -> None:
        self.watcher.cancel()
        await asyncio.to_thread(self.workers.close)
        self.scratch.cleanup()


def run_on_node(name: str, index: int, columns: Columns, count: int, timeout: float | None) -> Report | Trouble:
    worker = get_worker()
    if isinstance(plugin := worker.plugins.get(name), RunPlugin):
        with suppress(ShutdownExecutorError):
            outcome = plugin.workers.run(index, columns, count, timeout)
            if not plugin.workers.closed:
                return outcome
    elif worker.status.name == "running":
        raise TabgaError(f"the Dask worker {worker.address} could not take the problem. Install tabga there.")
    # A Dask worker that is shutting down ends its processes, which is no fault of the candidate's.
    raise Reschedule


def shipment(problem: Problem) -> dict[Parts, tuple[bytes, int]]:
    """Each needed file's content and mode. Large data files are left to a shared disk."""
    files, room = {}, MAX_SHIPPED
    data = [path for paths in data_files(problem).values() for path in paths]
    for path in sorted(
        {*named_files(problem), *code_files(problem), *data}, key=lambda path: (path.stat().st_size, path)
    ):
        if (room := room - path.stat().st_size) >= 0:
            files[path.parts] = path.read_bytes(), path.stat().st_mode
    return files


@contextmanager
def by_value(calls: dict[int, Call], folder: Path) -> Iterator[None]:
    """Pickle the user's own modules whole, since another machine cannot import them by name."""
    sources = [call.source for call in calls.values() if isinstance(call, Function) and callable(call.source)]
    files = [getattr(inspect.getmodule(getattr(source, "func", source)), "__file__", None) for source in sources]
    folders = (str(folder), str(Path.cwd()), *(str(Path(file).parent) for file in files if file))
    modules = []
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        is_own = file.startswith(folders) and file.endswith(".py") and is_users(file)
        if is_own and name == module.__name__ and name.partition(".")[0] != "tabga":
            modules.append(module)
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
