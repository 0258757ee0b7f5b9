"""Rows spelled as bytes, so that equal rows have equal spellings and sort by their variables.

A spelling is big-endian floats: each term's variable plus 1 and its coefficient, a 0, and the two
bounds. Variables ascend, repeats are added up, zeros are dropped, and the first term is positive.
"""

from itertools import pairwise

import numpy as np

from amortilp.arrays import Floats, Ints
from amortilp.compiled import kernel
from amortilp.model.rows import ROW_TOLERANCE, Rows

_TAIL = 3
"""The numbers that follow a row's terms."""


def spell(n_vars: int, rows: Rows) -> list[bytes]:
    """Each row's spelling. That of a row that says nothing is empty."""
    cells = rows.row_of_term() * n_vars + rows.indices
    numbers, ends = np.empty(2 * len(cells) + _TAIL * rows.n_rows), np.zeros_like(rows.indptr)
    _spell(rows, cells.argsort(kind="stable"), numbers, ends)
    text = numbers[: ends[-1]].astype(">f8").tobytes()
    return [text[8 * start : 8 * end] for start, end in pairwise(ends.tolist())]


def read(spellings: list[bytes]) -> Rows:
    numbers = np.frombuffer(b"".join(spellings), ">f8").astype(np.float64)
    n_rows = len(spellings)
    n_terms = (len(numbers) - _TAIL * n_rows) // 2
    indptr, indices = np.zeros(n_rows + 1, np.int64), np.empty(n_terms, np.int64)
    rows = Rows(indptr, indices, np.empty(n_terms), np.empty(n_rows), np.empty(n_rows))
    _read(numbers, rows)
    return rows


@kernel
def _spell(rows: Rows, order: Ints, numbers: Floats, ends: Ints) -> None:
    for row in range(len(rows.lower)):
        start = end = ends[row]
        weight, lost, last = 0.0, 0.0, rows.indptr[row + 1] - 1
        for place in range(rows.indptr[row], last + 1):
            variable = rows.indices[order[place]]
            # What each addition rounds off is kept, so that large repeats cancel in any order.
            term = rows.coefficients[order[place]]
            large, small = (weight, term) if abs(weight) > abs(term) else (term, weight)
            weight, lost = large + small, lost + (small - ((large + small) - large))
            if place == last or rows.indices[order[place + 1]] != variable:
                if weight + lost != 0:
                    numbers[end], numbers[end + 1], end = variable + 1, weight + lost, end + 2
                weight = lost = 0.0
        lower, upper = rows.lower[row], rows.upper[row]
        if (numbers[start + 1] if end > start else upper) < 0:
            lower, upper = -upper, -lower
            for place in range(start + 1, end, 2):
                numbers[place] = -numbers[place]
        # Adding 0.0 turns −0.0 into 0.0.
        numbers[end], numbers[end + 1], numbers[end + 2] = 0.0, lower + 0.0, upper + 0.0
        unbounded = lower == -np.inf and upper == np.inf
        holds_empty = end == start and lower <= ROW_TOLERANCE and upper >= -ROW_TOLERANCE
        ends[row + 1] = start if unbounded or holds_empty else end + _TAIL


@kernel
def _read(numbers: Floats, rows: Rows) -> None:
    place = term = 0
    for row in range(len(rows.lower)):
        while numbers[place] != 0:
            rows.indices[term], rows.coefficients[term] = numbers[place] - 1, numbers[place + 1]
            place, term = place + 2, term + 1
        rows.lower[row], rows.upper[row] = numbers[place + 1], numbers[place + 2]
        rows.indptr[row + 1], place = term, place + _TAIL
