"""Structures and scores as users hold them, packed into a `Batch`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from amortilp.arrays import Floats, Ints, offsets_of
from amortilp.engine.batch import Batch
from amortilp.errors import InputError
from amortilp.model.structure import Structure


def pack(structures: Structure | Iterable[Structure], scores: Any) -> Batch:
    """One structure or one a row, with a matrix of scores or rows of any lengths."""
    offsets, values, errors = _pack_scores(scores)
    n_rows = len(offsets) - 1
    if isinstance(structures, Structure):
        return Batch([structures], np.zeros(n_rows, np.int64), offsets, values, errors)
    given = list(structures) if isinstance(structures, Iterable) else [structures]
    if not all(isinstance(structure, Structure) for structure in given):
        raise InputError("structures must be a Structure, or a list with one for each row")
    if len(given) != n_rows:
        raise InputError(f"there are {len(given)} structures for {n_rows} rows of scores")
    positions: dict[Structure, int] = {}
    index = [positions.setdefault(structure, len(positions)) for structure in given]
    return Batch(list(positions), np.array(index, np.int64), offsets, values, errors)


def _pack_scores(scores: Any) -> tuple[Ints, Floats, dict[int, str]]:
    if hasattr(scores, "toarray"):
        scores = scores.toarray()
    if hasattr(scores, "__array__"):
        scores = _as_array(scores)
        if scores.dtype.kind in "biuf":
            if scores.ndim != 2:
                raise InputError(
                    f"scores must have a row an instance, but their shape is {scores.shape}"
                )
            n_rows, n_vars = scores.shape
            return np.arange(n_rows + 1) * n_vars, np.asarray(scores, np.float64).ravel(), {}
    if not isinstance(scores, Iterable):
        raise InputError("scores must be a matrix, or a list with a row for each instance")
    rows, errors = [], {}
    for position, given in enumerate(scores):
        row = _row_of_numbers(given)
        if row is None:
            errors[position] = "the scores are not a flat list of numbers"
        rows.append(np.zeros(0) if row is None else row)
    return offsets_of([len(row) for row in rows]), np.concatenate([np.zeros(0), *rows]), errors


def _as_array(given: Any) -> np.ndarray:
    """A masked entry is a missing score, so it becomes NaN and its row is invalid."""
    if type(given) is not np.ndarray and np.ma.is_masked(given):
        return given.astype(np.float64).filled(np.nan)
    return np.asarray(given)


def _row_of_numbers(given: Any) -> Floats | None:
    try:
        row = _as_array(given)
        if row.ndim == 1 and row.dtype.kind in "biufO":
            return row.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    return None
