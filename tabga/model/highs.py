"""The process that runs HiGHS: it reads tasks from its input, and writes its progress.

A solve cannot be interrupted at once, but a process can be killed. Work is counted in HiGHS's own calls back, which
come at the same points of every run, and is given in nominal seconds. This file imports nothing of tabga's.
"""

import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import highspy
import numpy as np

ModelStatus = highspy.HighsModelStatus
OUTCOMES = {ModelStatus.kOptimal: "optimal", ModelStatus.kInfeasible: "infeasible"}
ENDLESS = (ModelStatus.kUnbounded, ModelStatus.kUnboundedOrInfeasible)
ROWWISE, MINIMISE, FEASIBLE = 2, 1, 2
VAST_BOUND = 1e9


def solve(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> None:
    """A vast bound is left out until it proves needed, since a column that does not matter might rest on it."""
    lower, upper = task["lower"], task["upper"]
    ends = {
        "lower": np.where(lower > -VAST_BOUND, lower, -np.inf),
        "upper": np.where(upper < VAST_BOUND, upper, np.inf),
    }
    status, report = optimise(task | ends, send)
    solution = lower if report["solution"] is None else report["solution"]
    is_past = ((solution < lower) & (ends["lower"] < lower)) | ((solution > upper) & (ends["upper"] > upper))
    send(optimise(task, send)[1] if status in ENDLESS or is_past.any() else report)


def optimise(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> tuple[Any, dict[str, Any]]:
    """Gives the solver's status, and the last report."""
    highs = loaded(task)
    state: dict[str, Any] = {"seconds": 0.0, "solution": None, "bound": -np.inf, "outcome": None}
    due, iterations = task["interval"], 0

    def advance(event: Any, seconds: float) -> None:
        nonlocal due
        state["seconds"] += seconds
        if state["seconds"] >= task["seconds"]:
            event.data_in.user_interrupt = True
        elif state["seconds"] >= due:
            send(state)
            due, state["solution"] = state["seconds"] + task["interval"], None

    def on_node(event: Any) -> None:
        state["bound"] = max(state["bound"], event.data_out.mip_dual_bound)
        advance(event, task["node_tick"] if event.data_out.mip_node_count else task["root_tick"])

    def on_pivot(event: Any) -> None:
        nonlocal iterations
        before, iterations = iterations, event.data_out.simplex_iteration_count
        advance(event, task["pivot"] * max(iterations - before, 0))

    if is_mixed := task["is_whole"].any():
        highs.cbMipInterrupt.subscribe(on_node)
        highs.cbMipImprovingSolution.subscribe(
            lambda event: state.update(solution=np.array(event.data_out.mip_solution))
        )
    else:
        highs.cbSimplexInterrupt.subscribe(on_pivot)
    highs.run()
    info, outcome = highs.getInfo(), OUTCOMES.get(highs.getModelStatus(), "stopped")
    if info.primal_solution_status == FEASIBLE:
        state["solution"] = np.array(highs.getSolution().col_value)
    if outcome == "optimal":
        state["bound"] = info.mip_dual_bound if is_mixed else info.objective_function_value
    # HiGHS does not tell the iterations that it spent on completing a start, which may be all of them.
    work = {"iterations": info.simplex_iteration_count} if is_mixed and info.simplex_iteration_count > 0 else {}
    return highs.getModelStatus(), state | {"outcome": outcome} | work


def loaded(task: dict[str, Any]) -> Any:
    highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, value in {"output_flag": False, "threads": 1, **task["options"]}.items():
        highs.setOptionValue(name, value)
    sizes = len(task["costs"]), len(task["low"]), len(task["row"])
    bounds = (task[name] for name in ("costs", "lower", "upper", "low", "high"))
    firsts, columns = (
        task["row"].searchsorted(np.arange(sizes[1] + 1)).astype(np.int32),
        task["column"].astype(np.int32),
    )
    highs.passModel(
        *sizes,
        ROWWISE,
        MINIMISE,
        task["offset"],
        *bounds,
        firsts,
        columns,
        task["weight"],
        task["is_whole"].astype(np.int32),
    )
    if task["start"] is not None:
        known = np.flatnonzero(~np.isnan(task["start"]))
        highs.setSolution(len(known), known.astype(np.int32), task["start"][known])
    return highs


def listen(tasks: "queue.SimpleQueue[dict[str, Any]]") -> None:
    """The input ends when tabga does, however it does."""
    try:
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # HiGHS prints now and then, even with its log off.
    tasks: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(tasks,), daemon=True).start()

    def send(reply: dict[str, Any]) -> None:
        replies.write(pickle.dumps(reply))
        replies.flush()

    while True:
        solve(tasks.get(), send)


if __name__ == "__main__":
    serve()
