"""Rows stored a column for each variable, for work that follows the variables that change."""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Floats, Ints
from amortilp.compiled import kernel
from amortilp.model.rows import Rows


class Transpose(NamedTuple):
    """Variable `j` has the terms from `starts[j]` up to `starts[j + 1]`, in the order of rows."""

    starts: Ints
    rows: Ints
    coefficients: Floats


def columns_of(n_vars: int, rows: Rows) -> Transpose:
    n_terms = len(rows.indices)
    columns = Transpose(
        np.empty(n_vars + 2, np.int64), np.empty(n_terms, np.int64), np.empty(n_terms)
    )
    fill_columns(rows, rows.n_rows, columns)
    return columns


@kernel
def fill_columns(rows: Rows, n_rows: int, columns: Transpose) -> None:
    """A counting sort. Each start is held one place on, and advances as its column fills."""
    starts = columns.starts
    for place in range(len(starts)):
        starts[place] = 0
    for term in range(rows.indptr[n_rows]):
        starts[rows.indices[term] + 2] += 1
    for place in range(1, len(starts)):
        starts[place] += starts[place - 1]
    for row in range(n_rows):
        for term in range(rows.indptr[row], rows.indptr[row + 1]):
            place = starts[rows.indices[term] + 1]
            columns.rows[place], columns.coefficients[place] = row, rows.coefficients[term]
            starts[rows.indices[term] + 1] += 1
