"""Rows as a solver should get them: well scaled, and allowing every feasible point.

Whatever else a changed row lets through is caught when the answer is checked, and cut off.
"""

import numpy as np

from amortilp.arrays import Floats, offsets_of
from amortilp.model.rows import Rows
from amortilp.proofs.tolerance import ROUNDING

_MAX_WHOLE = 1e5
"""Rows of whole numbers up to this size need no slack."""

_NEGLIGIBLE = 1e-7
"""Relative to its row's largest coefficient, the least that a solver is trusted to notice."""

_WRITING_ERROR = 1e-11
"""A model file keeps 12 significant digits."""


Row = tuple[Floats, float, float]
"""One row's weights, lower bound and upper bound."""


def condition(rows: Rows) -> Rows | None:
    """Rows that allow all that the tightened `rows` do, or None if one of those can never hold."""
    row_of, n_rows = rows.row_of_term(), rows.n_rows
    most = np.bincount(row_of, np.maximum(rows.coefficients, 0), n_rows)
    least = np.bincount(row_of, np.minimum(rows.coefficients, 0), n_rows)
    doubt = (np.diff(rows.indptr) + 2) * ROUNDING * (most - least)
    lower = np.where(rows.lower > least, rows.lower, -np.inf)
    upper = np.where(rows.upper < most, rows.upper, np.inf)
    if ((lower > most + doubt) | (upper < least - doubt)).any():
        return None
    binding = np.flatnonzero((lower > -np.inf) | (upper < np.inf))
    rows = rows._replace(lower=lower, upper=upper).take(binding)
    scaled = _rescaled(rows) if (np.abs(rows.coefficients) != 1).any() else rows
    return None if (scaled.lower > scaled.upper).any() else scaled


def with_interior(rows: Rows) -> Rows:
    """Weighted rows of whole numbers loosened by a quarter, which admits no new 0-1 point.

    Solvers stumble where the LP's feasible set is a sliver, as it can be when rows are tight.
    """
    sizes, row_of = np.abs(rows.coefficients), rows.row_of_term()
    weighted = np.bincount(row_of, sizes != 1, rows.n_rows) > 0
    whole = np.bincount(row_of, sizes != np.rint(sizes), rows.n_rows) == 0
    slack = 0.25 * (weighted & whole)
    return rows._replace(lower=rows.lower - slack, upper=rows.upper + slack)


def _rescaled(rows: Rows) -> Rows:
    coefficients, lower, upper = rows.coefficients.copy(), rows.lower.copy(), rows.upper.copy()
    for row in np.unique(rows.row_of_term()[np.abs(coefficients) != 1]).tolist():
        terms = slice(rows.indptr[row], rows.indptr[row + 1])
        given = coefficients[terms], lower[row], upper[row]
        scaled = _with_smaller_unit(*given) or _as_whole(*given) or _with_slack(*given)
        coefficients[terms], lower[row], upper[row] = scaled
    kept = coefficients != 0
    indptr = offsets_of(np.bincount(rows.row_of_term()[kept], minlength=rows.n_rows))
    return Rows(indptr, rows.indices[kept], coefficients[kept], lower, upper)


def _with_smaller_unit(weights: Floats, lower: float, upper: float) -> Row | None:
    """An equivalent row, if the weights are whole and near multiples of a large unit.

    The remainders cannot add up to half a unit, so they only break ties between equal counts of
    units. Any unit over twice their sum keeps that order, so 1e8 + 3 may become, say, 50 + 3.
    """
    unit = np.abs(weights).min()
    counts = np.rint(weights / unit)
    remainders = weights - counts * unit
    reach = np.abs(remainders).sum()
    smaller = 2 * reach + 1
    whole = (weights == np.rint(weights)).all() and np.abs(weights).sum() < 2.0**52
    if not whole or smaller >= unit or smaller * np.abs(counts).max() > _MAX_WHOLE:
        return None

    def shrunk(limit: float) -> float:
        if limit == np.inf:
            return limit
        count = np.rint(limit / unit)
        return count * smaller + np.clip(np.floor(limit) - count * unit, -reach - 1, reach)

    return counts * smaller + remainders, -shrunk(-lower), shrunk(upper)


def _as_whole(weights: Floats, lower: float, upper: float) -> Row | None:
    """The row in small whole numbers, if it is a multiple of such a row, as decimals are."""
    sizes = np.abs(weights)
    for unit in sizes.min(), 1, 0.1, 0.01, 1e-3, 1e-4:
        if sizes.max() <= _MAX_WHOLE * unit:
            whole = np.rint(weights / unit)
            error = np.abs(weights / unit - whole).sum() + _WRITING_ERROR * sizes.sum() / unit
            if whole.all() and error < min(_NEGLIGIBLE * sizes.sum() / unit, 1e-3):
                return whole, np.ceil(lower / unit - error), np.floor(upper / unit + error)
    return None


def _with_slack(weights: Floats, lower: float, upper: float) -> Row:
    """The row scaled to about 1 and loosened, with the terms too small to notice left out."""
    sizes = np.abs(weights)
    kept = sizes >= _NEGLIGIBLE * sizes.max()
    slack = _NEGLIGIBLE * sizes.max() + _WRITING_ERROR * sizes.sum() + sizes[~kept].sum()
    shift = -np.frexp(sizes.max())[1]
    lower, upper = np.ldexp([lower - slack, upper + slack], shift)
    return np.ldexp(weights * kept, shift), lower, upper
