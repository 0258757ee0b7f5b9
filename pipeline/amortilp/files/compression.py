"""The bytes of a file, decompressed if its content calls for that."""

import io
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xopen import xopen

from amortilp.errors import InputError
from amortilp.files.location import Location

Source = str | os.PathLike[str] | Location

_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_BLOCK = 16 << 10


class Damaged(Exception):
    """What reading raises at the point where a compressed file is damaged."""


@contextmanager
def open_bytes(path: Source) -> Iterator[io.BufferedReader]:
    """A path or URL as a binary stream, which cannot seek."""
    refuse_pipe(path)
    try:
        with io.BufferedReader(_Blocks(_decompressed(path))) as stream:
            yield stream
    except Damaged as error:
        raise InputError(f"{path} is {error}") from None


def refuse_pipe(path: Source) -> None:
    """Input is read more than once, which a pipe does not allow."""
    if isinstance(path, Location) or not Location.of(path).is_local:
        return
    if path == "-" or Path(path).is_fifo():
        raise InputError(f"cannot read from a pipe ({path}): save the text to a file and give that")


def plain_suffix(name: str) -> str:
    """The lower-case suffix that says what a file holds: `.jsonl` for `News.JSONL.gz`."""
    path = Path(name.lower())
    return (path.with_suffix("") if path.suffix in _SUFFIXES else path).suffix


def _stored(path: Source) -> Generator[bytes, None, None]:
    try:
        with Location.of(path).open() as file:
            while block := file.read(_BLOCK):
                yield block
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def _decompressed(path: Source) -> Generator[bytes, None, None]:
    # xopen goes by the content only when the stream has no name.
    with io.BufferedReader(_Blocks(_stored(path))) as raw:
        try:
            with xopen(raw, "rb", threads=0) as stream:
                while block := stream.read1(_BLOCK):  # type: ignore[attr-defined]
                    yield block
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise Damaged(f"cut short or damaged ({error}): copy it again") from None


class _Blocks(io.RawIOBase):
    """A stream of the blocks that a generator yields."""

    def __init__(self, blocks: Generator[bytes, None, None]) -> None:
        self._blocks, self._rest = blocks, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._rest or next(self._blocks, b"")
        size = min(len(block), len(buffer))
        buffer[:size], self._rest = block[:size], block[size:]
        return size

    def close(self) -> None:
        self._blocks.close()
