"""Feeding chunks to Dask: a bounded number at a time, and again if a worker dies."""

import logging
import os
import pickle
import queue
import socket
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import Client, Future, KilledWorker

import amortilp
from amortilp.errors import InputError
from amortilp.files.redaction import redact
from amortilp_jobs import terminal
from amortilp_jobs.runner import signals
from amortilp_jobs.runner.agenda import Assignment
from amortilp_jobs.runner.cluster import connect
from amortilp_jobs.runner.session import Recipe, Reply, explain
from amortilp_jobs.runner.settings import RunSettings
from amortilp_jobs.runner.sharing import check_cache_shared, first_fault, marked
from amortilp_jobs.runner.tracker import Tracker
from amortilp_jobs.runner.worker import BUNDLE_SECONDS, Order, end_run, run_bundle, unfit
from amortilp_jobs.runner.workforce import LOST, POLL_SECONDS, ROUNDS, NoWorkers, Workforce

KILLER = (
    "its worker died each time that it was tried; the usual cause is too little memory, "
    "so give workers more, or use fewer"
)

log = logging.getLogger("amortilp")


@contextmanager
def on_dask(
    recipe: Recipe, workers: int, settings: RunSettings
) -> Iterator[Callable[[list[Assignment], Tracker], None]]:
    """Start or join a cluster, refuse one that cannot do the job, and give the way to run it."""
    scheduler = settings.scheduler
    with ExitStack() as stack:
        client = stack.enter_context(connect(workers, scheduler))
        mark = stack.enter_context(marked(recipe.out)) if scheduler else None
        run = f"amortilp-{os.urandom(6).hex()}"
        order = Order(run, amortilp.__version__, socket.gethostname(), mark, pickle.dumps(recipe))
        if scheduler:
            if recipe.cache.kind != "memory":
                check_cache_shared(client, recipe.cache, recipe.namespace)
            if fault := first_fault(client, unfit, order):
                raise InputError(fault)
        workforce = Workforce(client, settings)
        yield lambda chunks, tracker: _Dispatch(client, workforce, order, tracker).run(chunks)


class _Dispatch:
    def __init__(
        self, client: Client, workforce: Workforce, order: Order, tracker: Tracker
    ) -> None:
        self._client, self._order, self._tracker = client, order, tracker
        self._out: dict[Future, list[Assignment]] = {}
        self._waiting: deque[Assignment] = deque()
        self._bundle_size = 1
        self._back: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._workforce = workforce

    def run(self, assignments: list[Assignment]) -> None:
        self._client.subscribe_topic(self._order.run, self._on_event)
        try:
            for calls_a_thread in ROUNDS:
                assignments = self._round(assignments, calls_a_thread)
            for assignment in assignments:
                self._tracker.record(assignment, Reply(assignment.part, error=KILLER))
            with suppress(OSError):
                self._client.run(end_run, self._order.run, on_error="ignore")
        except NoWorkers as error:
            self._tracker.stopped_by = str(error)
        except (OSError, CancelledError):
            self._tracker.stopped_by = self._tracker.stopped_by or LOST
        finally:
            self._tracker.workers = max(self._tracker.workers, self._workforce.most_workers)
            for future in self._out:
                future.release()

    def _round(self, assignments: list[Assignment], calls_a_thread: int) -> list[Assignment]:
        """Run the chunks, and return those whose worker died."""
        self._waiting, orphans = deque(assignments), []
        while (self._waiting or self._out) and not self._tracker.stopped_by:
            self._workforce.count()
            room = self._workforce.room(calls_a_thread)
            while self._waiting and len(self._out) < room:
                # Bundles shrink towards the end, so that the workers finish together.
                most = len(self._waiting) // room if calls_a_thread > 1 else 1
                size = max(1, min(self._bundle_size, most))
                self._submit([self._waiting.popleft() for _ in range(size)])
            with suppress(queue.Empty):
                orphans += self._collect(self._back.get(timeout=POLL_SECONDS))
            signals.check()
        return [] if self._tracker.stopped_by else orphans

    def _submit(self, bundle: list[Assignment]) -> None:
        for assignment in bundle:
            self._tracker.progress.begin(assignment.part)
        # A key of its own, or Dask would answer a second try with the first one's failure.
        key = f"amortilp-{os.urandom(16).hex()}"
        future = self._client.submit(run_bundle, self._order, pickle.dumps(bundle), key=key)
        self._out[future] = bundle
        future.add_done_callback(self._back.put)

    def _collect(self, future: Future) -> list[Assignment]:
        bundle = self._out.pop(future)
        replies = self._replies(future, bundle)
        for assignment, reply in zip(bundle, replies or [], strict=False):
            self._tracker.record(assignment, reply)
        undone = bundle[len(replies or []) :]
        for assignment in undone:
            self._tracker.progress.end(assignment.part, 0)
        if replies is None:
            self._warn("a worker died; its tasks will be tried again")
            return undone
        self._waiting.extendleft(reversed(undone))
        seconds = sum(sum(o.receipt.counters.seconds.values()) for o in replies if o.receipt)
        self._bundle_size = int(len(replies) * BUNDLE_SECONDS / max(seconds, BUNDLE_SECONDS / 4))
        return []

    def _replies(self, future: Future, bundle: list[Assignment]) -> list[Reply] | None:
        try:
            return future.result()
        except KilledWorker:
            return None
        except (OSError, CancelledError):
            raise
        except Exception as error:  # The worker could not even unpickle the call.
            cause = f"a worker cannot run the job: {explain(error)}; install one amortilp on all"
            return [Reply(bundle[0].part, error=redact(cause), fatal=True)]
        finally:
            future.release()  # Or Dask would run it again whenever its worker dies.

    def _on_event(self, event: tuple[float, dict[str, Any]]) -> None:
        _, message = event
        if "warning" in message:
            self._warn(message["warning"])
        elif "compiling" in message:
            terminal.compiler_log.info("%s", message["compiling"])
        else:
            self._tracker.progress.move(message["part"], message["done"])

    def _warn(self, warning: str) -> None:
        if self._tracker.is_news(warning):
            log.warning("%s", warning)
