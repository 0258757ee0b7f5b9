"""Messages for the user. They quote the user's files, so they are made safe to print."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from amortilp.files.redaction import redact

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without credentials, and with control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], redact(text))


def say(text: str) -> None:
    """A note, a warning or an error, on standard error. A closed terminal fails no job."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    """A command's result, on standard output."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


class Relay(logging.Handler):
    """Hands the text of each of the library's warnings to a function."""

    def __init__(self, receive: Callable[[str], object]) -> None:
        super().__init__(logging.WARNING)
        self._receive = receive

    def emit(self, record: logging.LogRecord) -> None:
        self._receive(record.getMessage())


@contextmanager
def relaying_warnings(receive: Callable[[str], object]) -> Iterator[None]:
    logger, relay = logging.getLogger("amortilp"), Relay(receive)
    logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)


@contextmanager
def showing_warnings() -> Iterator[None]:
    with relaying_warnings(lambda message: say(f"Warning: {message}")):
        yield
