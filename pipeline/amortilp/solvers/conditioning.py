"""Rows as a solver should get them: loosened just enough that it cannot lose a feasible point.

Whatever a loosened row lets through is caught when the answer is checked, and cut off.
"""

import numpy as np

from amortilp.arrays import offsets_of
from amortilp.model.rows import Rows

_MAX_PLAIN_COEFFICIENT = 1e5
"""Solvers handle rows of whole numbers up to this size exactly, so those pass unchanged."""

_NEGLIGIBLE = 1e-7
"""Relative to its row's largest coefficient, the least that a solver is trusted to notice."""

_WRITING_ERROR = 1e-11
"""A model file keeps 12 significant digits."""


def condition(rows: Rows) -> Rows | None:
    """Well-scaled rows that allow all that tightened `rows` do, or None if one can never hold."""
    row_of, n_rows, sizes = rows.row_of_term(), rows.n_rows, np.abs(rows.coefficients)
    most = np.bincount(row_of, np.maximum(rows.coefficients, 0), n_rows)
    least = np.bincount(row_of, np.minimum(rows.coefficients, 0), n_rows)
    if ((rows.lower > np.minimum(most, rows.upper)) | (rows.upper < least)).any():
        return None
    lower = np.where(rows.lower > least, rows.lower, -np.inf)
    upper = np.where(rows.upper < most, rows.upper, np.inf)
    binding = np.flatnonzero((lower > -np.inf) | (upper < np.inf))
    awkward_terms = (sizes != np.floor(sizes)) | (sizes > _MAX_PLAIN_COEFFICIENT)
    if not awkward_terms.any():
        return rows._replace(lower=lower, upper=upper).take(binding)

    awkward = np.bincount(row_of, awkward_terms, n_rows) > 0
    largest = np.zeros(n_rows)
    np.maximum.at(largest, row_of, sizes)
    kept = sizes >= _NEGLIGIBLE * largest[row_of]
    dropped = np.bincount(row_of, sizes * ~kept, n_rows)
    slack = awkward * (_NEGLIGIBLE * largest + _WRITING_ERROR * (most - least) + dropped)
    shift = -np.frexp(largest)[1] * awkward
    return Rows(
        offsets_of(np.bincount(row_of[kept], minlength=n_rows)),
        rows.indices[kept],
        np.ldexp(rows.coefficients, shift[row_of])[kept],
        np.ldexp(lower - slack, shift),
        np.ldexp(upper + slack, shift),
    ).take(binding)
