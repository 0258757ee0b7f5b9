"""Whether rows hold, judged by their exact sums, so that the order of terms never matters."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.compiled import inner, kernel, unsigned
from amortilp.model.rows import ROW_TOLERANCE, Rows

NO_ROW = -1
_DIGIT = 2.0**30
_SMALLEST = 5e-324


def holds(rows: Rows, y: Flags) -> bool:
    """Whether the 0-1 vector `y` satisfies every row."""
    return first_broken(rows, y) == NO_ROW


@kernel
def first_broken(rows: Rows, y: Flags) -> int:
    """The first row that `y` breaks, or `NO_ROW`."""
    for row in range(len(rows.lower)):
        if side_broken(rows, row, y) != 0:
            return row
    return NO_ROW


@inner
def side_broken(rows: Rows, row: int, y: Flags) -> int:
    """1 if the row's sum is over its upper bound, −1 if it is under its lower one, and else 0.

    The floating-point sum decides unless it is within its own rounding error of the limit.
    """
    start, end = rows.indptr[row], rows.indptr[row + 1]
    total = size = 0.0
    for term in range(unsigned(start), unsigned(end)):
        weight = rows.coefficients[term] * y[unsigned(rows.indices[term])]
        total, size = total + weight, size + abs(weight)
    doubt = (end - start + 4) * 2.0**-52 * (size + ROW_TOLERANCE)
    for side in range(-1, 2, 2):
        bound = rows.upper[row] if side > 0 else rows.lower[row]
        excess = side * (total - bound) - ROW_TOLERANCE
        if excess > doubt or (excess >= -doubt and _is_past(rows, row, y, side, bound, size)):
            return side
    return 0


@inner
def _is_past(rows: Rows, row: int, y: Flags, side: int, bound: float, size: float) -> bool:
    """Whether `side · (sum − bound) > tolerance`, exactly.

    The numbers are added a digit at a time from the top, in base 2³⁰, where nothing rounds. The
    sign is known once the total outweighs all that the lower digits could add.
    """
    start, end = rows.indptr[row], rows.indptr[row + 1]
    above = 1.0
    while above <= 2 * (size + abs(bound)):
        above *= 2
    total = 0.0
    while above > _SMALLEST and abs(total) < (end - start + 2) * above:
        unit = max(above / _DIGIT, _SMALLEST)
        total -= side * _digit(bound, above, unit) + _digit(ROW_TOLERANCE, above, unit)
        for term in range(start, end):
            if y[rows.indices[term]]:
                total += side * _digit(rows.coefficients[term], above, unit)
        above = unit
    return total > 0


@inner
def _digit(number: float, above: float, unit: float) -> float:
    """The part of `number` between two powers of two."""
    return np.fmod(number, above) - np.fmod(number, unit)


@inner
def widened(bound: float, side: int) -> float:
    """The furthest float that is within the tolerance of an upper (1) or lower (−1) bound.

    A sum that is itself a float satisfies the row just when it is not past this.
    """
    limit = side * bound + ROW_TOLERANCE
    if abs(limit) < np.inf:
        part = limit - side * bound
        if (side * bound - (limit - part)) + (ROW_TOLERANCE - part) < 0:  # It was rounded up.
            limit = np.nextafter(limit, -np.inf)
    return side * limit


@inner
def sums_exactly(weights: Floats) -> bool:
    """Whether these are whole numbers, small enough that no sum of them is ever rounded."""
    size = 0.0
    for weight in weights:
        if weight != np.floor(weight):
            return False
        size += abs(weight)
    return size < 2.0**52
