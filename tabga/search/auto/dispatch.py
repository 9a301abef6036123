"""Runs jobs on threads, ahead of the loop, and keeps their reports until the loop takes them."""

import copy
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

from tabga.model.solving import Cancelled, Solver
from tabga.search.auto.jobs import Job, JobReport, ModelSearcher
from tabga.search.auto.workshop import Workshop

THREADS = 3
"""One more than there are cores to count on, so that none idles when a job is quicker than its nominal time."""
POLL_SECONDS = 0.05


class RunningJob:
    """One job's reports."""

    def __init__(self) -> None:
        self.reports: list[JobReport] = []
        self.error: BaseException | None = None
        self.solver, self.arrival = Solver(), threading.Condition()
        self.readers: set[Hashable] = set()

    def fill(self, searcher: ModelSearcher, job: Job, workshop: Workshop) -> None:
        try:
            self.solver.check()
            for report in searcher.work(job, workshop, self.solver):
                with self.arrival:
                    self.reports.append(report)
                    self.arrival.notify_all()
                if report.is_last:
                    break
        except Cancelled:
            pass
        except BaseException as error:
            self.error = error

    def report(self, index: int, poll: Callable[[], None]) -> JobReport:
        while len(self.reports) <= index:
            if self.error:
                raise self.error
            poll()
            with self.arrival:
                self.arrival.wait_for(lambda: len(self.reports) > index, POLL_SECONDS)
        return self.reports[index]


class Dispatcher:
    def __init__(self) -> None:
        self.pool, self.shared_pool = (
            ThreadPoolExecutor(THREADS, "tabga job"),
            ThreadPoolExecutor(THREADS, "tabga proof"),
        )
        """A shared job runs until it is dropped, so it must not hold up the others."""
        self.streams: dict[Hashable, RunningJob] = {}
        self.shared: dict[Hashable, RunningJob] = {}

    def start(self, searcher: ModelSearcher, job: Job, workshop: Workshop) -> RunningJob:
        """A job's stream, which is started unless it has been."""
        if job not in self.streams:
            key = (workshop, job.searcher, job.variant) if searcher.is_shared(job) else None
            stream = self.shared.get(key) or RunningJob()
            if key not in self.shared:
                (self.shared_pool if key else self.pool).submit(stream.fill, searcher, copy.copy(job), workshop)
            if key:
                self.shared[key] = stream
            self.streams[job] = stream
            stream.readers.add(job)
        return self.streams[job]

    def drop(self, job: Job) -> None:
        if stream := self.streams.pop(job, None):
            stream.readers.remove(job)
            if not stream.readers and not (stream.reports and stream.reports[-1].is_last):
                stream.solver.cancel()
                self.shared = {key: other for key, other in self.shared.items() if other is not stream}

    def close(self) -> None:
        for stream in self.streams.values():
            stream.solver.cancel()
        for pool in (self.pool, self.shared_pool):
            pool.shutdown(wait=False, cancel_futures=True)
