"""Turns many small pieces of input into chunks of a useful size."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from amortilp.files.location import File

T = TypeVar("T")


def bundles(
    items: Iterable[T], name_of: Callable[[T], str], share_of: Callable[[T], float]
) -> Iterator[list[T]]:
    """Consecutive items that make about one chunk. `share_of` is an item's share of one.

    A hash of an item's name decides whether a bundle ends after it. So adding a file changes only
    the bundles near it, and a rerun keeps the other parts.
    """
    bundle: list[T] = []
    total = 0.0
    for item in items:
        share = share_of(item)
        if bundle and share >= 1:
            yield bundle
            bundle, total = [], 0.0
        bundle.append(item)
        total += share
        if total >= 2 or _chance(name_of(item)) < share:
            yield bundle
            bundle, total = [], 0.0
    if bundle:
        yield bundle


def bundle_name(files: Sequence[File]) -> str:
    first = storable_name(files[0])
    return first if len(files) == 1 else f"{first} to {storable_name(files[-1])}"


def bundle_identity(files: Sequence[File]) -> str:
    return hashlib.sha256(ascii([(file.name, file.stamp) for file in files]).encode()).hexdigest()


def storable_name(file: File) -> str:
    """The file's name, with any bytes that are not UTF-8 spelled out."""
    return file.name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _chance(name: str) -> float:
    return int.from_bytes(hashlib.sha256(ascii(name).encode()).digest()[:4]) / 2**32
