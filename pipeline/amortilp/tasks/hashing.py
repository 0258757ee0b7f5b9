"""The names of features, built for thousands of choices at once and never spelt out.

A name is some strings with a space between each two, such as `head,next mill .`. Its hash is a
polynomial in its characters, so the hash of the whole follows from those of the pieces by
arithmetic on arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from amortilp.arrays import Flags, Ints, offsets_of
from amortilp.compiled import kernel

Keys: TypeAlias = NDArray[np.uint64]

_BASE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Strings:
    """A column of strings. Each stands as the hash of a space and itself, and as base^length."""

    hashes: Keys
    powers: Keys

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        text = " ".join(["", *strings]).encode("utf-32-le", "surrogatepass")
        characters = np.frombuffer(text, np.uint32).astype(np.uint64)
        offsets = offsets_of(np.fromiter(map(len, strings), np.int64, len(strings)) + 1)
        return cls(characters, np.full(len(characters), _BASE)).runs(offsets[:-1], offsets[1:])

    def __getitem__(self, index: Ints | Flags) -> "Strings":
        return Strings(self.hashes[index], self.powers[index])

    def runs(self, starts: Ints, ends: Ints) -> "Strings":
        """For each start and end, the strings between them as one."""
        runs = Strings(np.empty(len(starts), np.uint64), np.empty(len(starts), np.uint64))
        _concatenate(self.hashes, self.powers, starts, ends, runs.hashes, runs.powers)
        return runs

    def unless(self, flags: Flags, other: "Piece") -> "Strings":
        """These strings, but `other` where the flag is set."""
        instead = _strings(other)
        return Strings(
            np.where(flags, instead.hashes, self.hashes),
            np.where(flags, instead.powers, self.powers),
        )

    def equal(self, *strings: str) -> Flags:
        """Which of these strings are one of those."""
        return np.isin(self.hashes, Strings.of(strings).hashes)

    def keys(self) -> Keys:
        """The hashes, mixed so that their first bits depend on every character."""
        return self.hashes * _BASE


Piece: TypeAlias = str | Strings | NDArray[Any]
"""One string for every choice, or a string, a flag or a count for each."""


def joined(*pieces: Piece) -> Strings:
    first, *rest = map(_strings, pieces)
    hashes, powers = first.hashes, first.powers
    for piece in rest:
        hashes, powers = hashes * piece.powers + piece.hashes, powers * piece.powers
    return Strings(hashes, powers)


class Features:
    """The features of `n` choices, each of which has the value 1.

    Attributes:
        columns: Keys, and the choice that has each.
    """

    def __init__(self, n: int) -> None:
        self.n, self._all = n, np.arange(n)
        self.columns: list[tuple[Keys, Ints]] = [(bias().repeat(n), self._all)]

    def add(self, *pieces: Piece, owners: Ints | None = None, once: bool = False) -> None:
        """A feature for each choice, or for each of `owners`. With `once`, repeats are dropped."""
        keys, owners = joined(*pieces).keys(), self._all if owners is None else owners
        if once:
            _, first = np.unique(keys + owners.astype(np.uint64) * _BASE, return_index=True)
            keys, owners = keys[first], owners[first]
        self.columns.append((keys, owners))


def bias() -> Keys:
    """The key of the feature that every choice has."""
    return _constants("bias").keys()


def ranges(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every index from each start up to its end, and the number of the range that it is in."""
    lengths = np.maximum(ends - starts, 0)
    owners = np.arange(len(starts)).repeat(lengths)
    return np.arange(len(owners)) + (starts - offsets_of(lengths)[:-1])[owners], owners


def _strings(piece: Piece) -> Strings:
    if isinstance(piece, Strings):
        return piece
    if isinstance(piece, str):
        return _constants(piece)
    if piece.dtype == np.bool_:
        return _constants("False", "True")[piece.astype(np.int64)]
    return _counts()[piece]


@cache
def _constants(*strings: str) -> Strings:
    return Strings.of(strings)


@cache
def _counts() -> Strings:
    return Strings.of(list(map(str, range(64))))


@kernel
def _concatenate(
    hashes: Keys, powers: Keys, starts: Ints, ends: Ints, run_hashes: Keys, run_powers: Keys
) -> None:
    for run in range(len(starts)):
        value, power = np.uint64(0), np.uint64(1)
        for i in range(starts[run], ends[run]):
            value, power = value * powers[i] + hashes[i], power * powers[i]
        if starts[run] >= ends[run]:  # The empty string, after its space.
            value, power = np.uint64(32), _BASE
        run_hashes[run], run_powers[run] = value, power
