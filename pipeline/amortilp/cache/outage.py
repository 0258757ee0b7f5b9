"""Keeping track of a store that has stopped working."""

import logging
import time

from amortilp.errors import CacheError

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30.0

log = logging.getLogger("amortilp")


class Outage:
    """Warns once when something stops working and once when it is back, and spaces the tries."""

    def __init__(self, consequence: str, recovery: str) -> None:
        self._consequence = consequence
        self._recovery = recovery
        self._pause = 0.0
        self._next_attempt = -float("inf")

    def allows_attempt(self) -> bool:
        return time.monotonic() >= self._next_attempt

    def fail(self, error: CacheError, started: float) -> None:
        if not self._pause:
            log.warning("%s; %s for now, which changes no answer", error, self._consequence)
        now = time.monotonic()
        self._pause = min(max(2 * self._pause, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
        # A server that hangs costs a timeout at each try: keep that to a tenth of the time.
        self._next_attempt = now + max(self._pause, 10 * (now - started))

    def end(self) -> None:
        if self._pause:
            log.warning("%s", self._recovery)
            self._pause = 0.0
