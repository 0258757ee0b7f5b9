"""The class of the same rows under other bounds, without putting the rows in order again.

Canonical rows are sorted by their terms, and only then by their bounds. So a row whose terms no
other row has keeps its place under any bounds that say something.
"""

import numpy as np

from amortilp.arrays import Flags, Floats, Ints, take_runs
from amortilp.compiled import kernel
from amortilp.model.canonical import EquivalenceClass
from amortilp.model.rows import Rows


class Rebounder:
    """Row `r` of `given` became row `became[r]` of the class, or none if that is −1."""

    def __init__(self, given: Rows, equivalence_class: EquivalenceClass, became: Ints) -> None:
        self._given, self._class, self._became = given, equivalence_class, became
        self._signs = _signs(given, equivalence_class.rows, became)

    def class_under(self, lower: Floats, upper: Floats) -> EquivalenceClass | None:
        """None if the canonical rows may change in more than their bounds."""
        indptr, indices, coefficients, least, most = self._class.rows
        least, most, given = least.copy(), most.copy(), self._given
        if not _move(
            given.lower, given.upper, lower, upper, self._signs, self._became, least, most
        ):
            return None
        rows = Rows(indptr, indices, coefficients, least, most)
        return EquivalenceClass(self._class.n_vars, rows, self._class.forest)


@kernel
def _move(
    old_lower: Floats,
    old_upper: Floats,
    lower: Floats,
    upper: Floats,
    signs: Floats,
    became: Ints,
    least: Floats,
    most: Floats,
) -> bool:
    """Put each changed row's bounds in `least` and `most`, unless one may leave its place."""
    for row in range(len(lower)):
        if lower[row] != old_lower[row] or upper[row] != old_upper[row]:
            # Adding 0.0 turns −0.0 into 0.0.
            one, other = signs[row] * lower[row] + 0.0, signs[row] * upper[row] + 0.0
            if not (np.isfinite(one) or np.isfinite(other)):
                return False
            least[became[row]], most[became[row]] = min(one, other), max(one, other)
    return True


def _signs(given: Rows, canonical: Rows, became: Ints) -> Floats:
    """What each given row was multiplied by: 1 or −1. NaN if other bounds could move it."""
    copies = np.bincount(became[became >= 0], minlength=canonical.n_rows)
    stays = (copies == 1) & (np.diff(canonical.indptr) > 0) & ~_has_twin(canonical)
    first_variable = np.full(canonical.n_rows + 1, -1)
    first_variable[:-1][stays] = canonical.indices[canonical.indptr[:-1][stays]]
    row = given.row_of_term()
    leads = given.indices == first_variable[became][row]
    once = np.bincount(row[leads], minlength=given.n_rows) == 1
    signs = np.full(given.n_rows, np.nan)
    signs[row[leads]] = np.sign(given.coefficients[leads])
    return np.where(once, signs, np.nan)


def _has_twin(rows: Rows) -> Flags:
    """Whether each canonical row has the same terms as one next to it."""
    lengths = np.diff(rows.indptr)
    alike = np.flatnonzero(lengths[:-1] == lengths[1:])
    _, terms = take_runs(rows.indptr, alike)
    following = terms + lengths[alike].repeat(lengths[alike])
    differs = rows.indices[terms] != rows.indices[following]
    differs |= rows.coefficients[terms] != rows.coefficients[following]
    twins = np.setdiff1d(alike, alike.repeat(lengths[alike])[differs])
    flags = np.zeros(rows.n_rows, np.bool_)
    flags[twins] = flags[twins + 1] = True
    return flags
