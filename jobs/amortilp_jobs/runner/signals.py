"""Ctrl-C and SIGTERM as an exception, so that every `finally` runs before the process ends."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

CLEANUP_SECONDS = 10.0
"""For this long, a second signal does not interrupt the cleaning up after the first."""

_received: signal.Signals | None = None
_raised_at = -CLEANUP_SECONDS
_deferring = False


class Interrupted(BaseException):
    """A signal asks the process to stop."""

    def __init__(self, received: signal.Signals) -> None:
        self.signal = received


@contextmanager
def raising() -> Iterator[None]:
    """Within this block, a signal to stop raises `Interrupted` in the main thread."""
    global _received, _raised_at
    stops = [signal.SIGINT, signal.SIGTERM]
    # Windows has SIGBREAK in place of SIGHUP, and nohup asks that SIGHUP be ignored.
    for name in {"SIGHUP", "SIGBREAK"} & vars(signal).keys():
        if signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            stops.append(getattr(signal, name))
    handlers = {stop: signal.signal(stop, _handle) for stop in stops}
    hook, sys.unraisablehook = sys.unraisablehook, _raise_again
    try:
        yield
    except Exception:
        check()
        raise
    finally:
        sys.unraisablehook = hook
        _received, _raised_at = None, -CLEANUP_SECONDS
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


@contextmanager
def deferred() -> Iterator[None]:
    """A signal within this block takes effect at its end, when there is something to clean up."""
    global _deferring
    _deferring = True
    try:
        yield
    finally:
        _deferring = False
        check()


def check() -> None:
    """Raise `Interrupted` if a signal came. Native code can turn it into another exception."""
    if _received is not None:
        raise Interrupted(_received) from None


def _handle(number: int, _frame: object) -> None:
    global _received, _raised_at
    if time.monotonic() - _raised_at >= CLEANUP_SECONDS:
        _received, _raised_at = signal.Signals(number), time.monotonic()
        if not _deferring:
            check()


def _raise_again(unraisable: Any) -> None:
    """Python drops an exception raised in a destructor or a C callback, as the compiler has."""
    global _raised_at
    if not isinstance(unraisable.exc_value, Interrupted):
        sys.__unraisablehook__(unraisable)
        return
    _raised_at = -CLEANUP_SECONDS
    again = threading.Timer(0.05, signal.raise_signal, [unraisable.exc_value.signal])
    again.daemon = True
    again.start()
