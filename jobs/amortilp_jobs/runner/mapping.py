"""One function over many items on Dask, for short jobs that write no parts."""

import logging
import queue
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import TypeVar

from distributed import Client, Future, KilledWorker

from amortilp.errors import AmortilpError
from amortilp_jobs.runner import signals
from amortilp_jobs.runner.settings import RunSettings
from amortilp_jobs.runner.workforce import LOST, POLL_SECONDS, ROUNDS, Workforce

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger("amortilp")


def map_on_dask(
    client: Client, settings: RunSettings, function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """The results, in any order. An item whose worker dies in every round has none."""
    workforce, results = Workforce(client, settings), []
    back: queue.SimpleQueue[Future] = queue.SimpleQueue()
    out: dict[Future, Item] = {}
    try:
        for calls_a_thread in ROUNDS:
            waiting, items = deque(items), []
            while waiting or out:
                workforce.count()
                while waiting and len(out) < workforce.room(calls_a_thread):
                    # A priority, so that these do not wait for the end of a long job.
                    future = client.submit(function, waiting[0], pure=False, priority=1)
                    out[future] = waiting.popleft()
                    future.add_done_callback(back.put)
                with suppress(queue.Empty):
                    future = back.get(timeout=POLL_SECONDS)
                    item = out.pop(future)
                    try:
                        results.append(future.result())
                    except KilledWorker:
                        items.append(item)
                    future.release()
                signals.check()
            if items and calls_a_thread == ROUNDS[0]:
                log.warning("a worker died; its work will be tried again")
    except (OSError, CancelledError):
        raise AmortilpError(LOST) from None
    return results
