"""Names for the array types that the library passes around, and helpers for ragged arrays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.int8]

NO_INTS: Ints = np.zeros(0, np.int64)


def record_of(**fields: type) -> np.dtype:
    """The type of an array of one record, which is how kernels share numbers that change."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def offsets_of(lengths: ArrayLike) -> Ints:
    """Where each of several consecutive runs starts, and where the last one ends."""
    counts = np.asarray(lengths, np.int64)
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def take_runs(offsets: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """Select `runs` of a ragged array: their new offsets, and the positions of their values."""
    starts = offsets[runs]
    lengths = offsets[runs + 1] - starts
    taken = offsets_of(lengths)
    return taken, (starts - taken[:-1]).repeat(lengths) + np.arange(taken[-1])


def tensor_order(shape: Sequence[int], permutation: Sequence[int] | None) -> Ints:
    """Where an Arrow `fixed_shape_tensor` stores each of its values, taken in C order."""
    stored = np.arange(math.prod(shape)).reshape(shape)
    return (stored.transpose(permutation) if permutation else stored).ravel()
