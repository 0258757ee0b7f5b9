"""The rows that a proof by cases may price: the class's own, and cuts that passed a check."""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.compiled import inner, kernel
from amortilp.model.rows import Rows
from amortilp.proofs.tightening import tighten


class Pool(NamedTuple):
    """Rows that every feasible solution satisfies with no tolerance, whatever the scores.

    The first `n_rows[0]` of `rows` are in use, and the rest is room for more. Each is scaled by a
    power of two, so that its largest weight is about 1. `sizes` adds up its weights' sizes.
    """

    rows: Rows
    sizes: Floats
    n_rows: Ints


def pool_of(rows: Rows, allowed: Flags, spare_rows: int = 0, spare_terms: int = 0) -> Pool:
    """The pool of a class with these rows, in which only the `allowed` variables can be 1."""
    tight = tighten(rows, np.ones(rows.n_rows, np.bool_), allowed, spare_rows, spare_terms)
    pool = Pool(tight, np.empty(tight.n_rows), np.zeros(1, np.int64))
    admit_more(pool, tight.n_rows - spare_rows)
    return pool


@kernel
def admit_more(pool: Pool, n_rows: int) -> None:
    for _ in range(n_rows):
        admit(pool)


@inner
def has_room(pool: Pool, n_terms: int) -> bool:
    row = pool.n_rows[0]
    return row < len(pool.sizes) and pool.rows.indptr[row] + n_terms <= len(pool.rows.indices)


@inner
def admit(pool: Pool) -> None:
    """Take the next row into use. Only a check that has shown it to be valid may call this."""
    rows, row = pool.rows, pool.n_rows[0]
    weights = rows.coefficients[rows.indptr[row] : rows.indptr[row + 1]]
    largest, factor, size = 0.0, 1.0, 0.0
    for weight in weights:
        largest = max(largest, abs(weight))
    while largest * factor >= 2:
        factor /= 2
    while 0 < largest * factor < 1 and factor < 1e30:
        factor *= 2
    for term in range(len(weights)):
        weights[term] *= factor
        size += abs(weights[term])
    rows.lower[row], rows.upper[row] = rows.lower[row] * factor, rows.upper[row] * factor
    pool.sizes[row], pool.n_rows[0] = size, row + 1
