"""What users hand to `CorpusWriter.add`, checked and turned into arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from amortilp.corpus.structures import CONSTRAINT_COLUMNS
from amortilp.errors import InputError
from amortilp.model.structure import Structure


def column(what: str, values: Any) -> pa.Array:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{what} must hold one value for each instance")
    try:
        # Copied, since rows are held for a while and callers reuse their arrays.
        array = pa.array(np.array(values) if hasattr(values, "__array__") else list(values))
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
        raise InputError(f"{what} must be of one type: {error}") from None
    if what == "ids" and pa.types.is_nested(array.type):
        raise InputError(f"ids must be strings or integers, not {array.type}")
    return array.cast(pa.int64()) if pa.types.is_signed_integer(array.type) else array


def more_columns(columns: Mapping[str, Any], length: int) -> dict[str, pa.Array]:
    arrays = {name: column(f"the column {name!r}", values) for name, values in columns.items()}
    for name, array in arrays.items():
        if name in ("id", "structure", "scores", *CONSTRAINT_COLUMNS):
            raise InputError(f"a corpus has its own use for {name!r}: give the column another name")
        if len(array) != length:
            raise InputError(f"the column {name!r} has {len(array)} values for {length} ids")
    return arrays


def flattened(scores: Any) -> tuple[list[int], Any]:
    """The length of each row of scores, and a copy of all their values."""
    try:
        if len(getattr(scores, "shape", ())) == 2:
            matrix = np.array(
                scores.toarray() if hasattr(scores, "toarray") else scores, np.float64
            )
            return [matrix.shape[1]] * len(matrix), matrix.ravel()
        rows = [np.asarray(row, np.float64) for row in scores]
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must be a matrix or rows of numbers: {error}") from None
    if any(row.ndim != 1 for row in rows):
        raise InputError("scores must hold one flat row of numbers for each instance")
    return [len(row) for row in rows], np.concatenate([np.zeros(0), *rows])


def check_lengths(ids: pa.Array, structures: list[Structure], lengths: list[int]) -> None:
    if not len(ids) == len(structures) == len(lengths):
        raise InputError(
            f"there are {len(ids)} ids, {len(structures)} structures "
            f"and {len(lengths)} rows of scores"
        )
    for row, (structure, length) in enumerate(zip(structures, lengths, strict=True)):
        if not isinstance(structure, Structure):
            raise InputError(
                f"structures must be amortilp.Structure, not {type(structure).__name__}"
            )
        if length != structure.n_vars:
            raise InputError(
                f"row {row} (id {ids[row].as_py()!r}) has {length} scores for "
                f"{structure.n_vars} variables"
            )
