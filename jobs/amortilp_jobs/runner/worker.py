"""The functions that run on a Dask worker."""

import pickle
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from distributed import get_worker

import amortilp
from amortilp.corpus.location import Location
from amortilp.errors import SolverError
from amortilp.solvers import check_solver
from amortilp_jobs import terminal
from amortilp_jobs.runner.cluster import other_version
from amortilp_jobs.runner.session import Assignment, Outcome, Recipe, Session
from amortilp_jobs.runner.sharing import path_fault, sqlite_fault

PROGRESS_SECONDS = 0.5
SESSIONS_A_THREAD = 2
"""A driver that is killed never says goodbye, so newer runs push its session out."""

_sessions: dict[int, OrderedDict[str, Session]] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Order:
    """Comes with every task, so that a worker that joins or restarts needs nothing else.

    `run` is also the topic on which workers send progress and warnings. The recipe is pickled
    apart so that the scheduler, which unpickles what it passes on, never loads a job's code.
    """

    run: str
    version: str
    driver_host: str
    mark: Location | None
    recipe: bytes = field(repr=False)


class _Cancelled(BaseException):
    """The driver no longer wants the running task."""


def unfit(order: Order) -> str | None:
    """Why this worker cannot serve the run, if it cannot."""
    if order.version != amortilp.__version__:
        return other_version("", amortilp.__version__, order.version).lstrip()
    if order.mark is None:
        return None
    try:
        recipe: Recipe = pickle.loads(order.recipe)
        check_solver(recipe.options.solver)
    except (ImportError, SolverError) as error:
        return f"cannot run the job: {error}"
    source = recipe.job.source
    return path_fault(source, order.mark) or sqlite_fault(recipe.cache, order.driver_host)


def run_task(order: Order, assignment: Assignment) -> Outcome:
    worker = get_worker()
    key, last_sent = worker.get_current_task(), time.monotonic()

    def on_progress(done: float) -> None:
        nonlocal last_sent
        task = worker.state.tasks.get(key)
        if task is None or task.state == "cancelled":
            raise _Cancelled
        if time.monotonic() - last_sent >= PROGRESS_SECONDS:
            last_sent = time.monotonic()
            worker.log_event(order.run, {"part": assignment.part, "done": done})

    def on_warning(message: str) -> None:
        worker.log_event(order.run, {"warning": terminal.printable(message)})

    session = _take_session(order)
    if isinstance(session, str):
        return Outcome(assignment.part, error=f"the worker {worker.address} {session}", fatal=True)
    try:
        with terminal.relaying_warnings(on_warning):
            return session.run(assignment, on_progress)
    except _Cancelled:
        return Outcome(assignment.part, error="cancelled")
    finally:
        _put_back(order, session)


def end_run(run: str) -> None:
    """Close the run's idle sessions."""
    with _lock:
        ended = [sessions.pop(run) for sessions in _sessions.values() if run in sessions]
    for session in ended:
        session.close()


def _take_session(order: Order) -> Session | str:
    """This thread's session for the run, or why there can be none."""
    with _lock:
        session = _sessions.get(threading.get_ident(), OrderedDict()).pop(order.run, None)
    return session or unfit(order) or Session(pickle.loads(order.recipe))


def _put_back(order: Order, session: Session) -> None:
    with _lock:
        sessions = _sessions.setdefault(threading.get_ident(), OrderedDict())
        sessions[order.run] = session
        oldest = sessions.popitem(last=False)[1] if len(sessions) > SESSIONS_A_THREAD else None
    if oldest is not None:
        oldest.close()
