"""Every error that amortilp raises on purpose."""

import errno
from collections.abc import Collection


class AmortilpError(Exception):
    """The base of all of them. Its message is written for the user."""


class InputError(AmortilpError, ValueError):
    """A structure, a score, a file or an option cannot be used as it is."""


class ReadError(InputError):
    """A disk or a store failed to give a file's bytes. It says nothing about their content."""


class ChangedError(AmortilpError):
    """What a running job was planned for is no longer so, and all its other work would fail too."""


class StorageError(AmortilpError, OSError):
    """A remote store fails or refuses a request. It says nothing about the file that was meant."""

    errno = errno.EIO


class StoreDown(StorageError):
    """A store stayed busy or out of reach through every try, as it would for any other file."""


class CacheError(AmortilpError):
    """A cache cannot be reached, read or written."""


class SolverError(AmortilpError):
    """A solver is missing, crashed or gave an answer that does not stand up to checking."""


class AuditError(AmortilpError):
    """A solver contradicts an answer that was proved optimal."""


def check_choice(what: str, given: object, choices: Collection[str]) -> None:
    """Refuse an unknown name with a message that lists the valid ones."""
    if not isinstance(given, str) or given not in choices:
        raise InputError(f"unknown {what} {given!r}: choose from {', '.join(choices)}")


def check_format(
    what: object, found: object, newest: int, error: type[AmortilpError] = InputError
) -> None:
    """Refuse a stored thing whose format this release does not know."""
    text = found.decode(errors="replace") if isinstance(found, bytes) else str(found)
    if not text.isdecimal() or len(text) > 9 or int(text) > newest:
        raise error(
            f"{what} has format {text}, and this release reads no newer format than {newest}: "
            "upgrade amortilp"
        )
