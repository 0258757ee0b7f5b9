"""Checking many solutions against the rows, in time that grows with what each one selects."""

import numpy as np

from amortilp.arrays import Flags, Ints
from amortilp.compiled import kernel, unsigned
from amortilp.model.activity import side_broken
from amortilp.model.rows import Rows

_END = -1


def all_hold(rows: Rows, n_vars: int, starts: Ints, chosen: Flags) -> bool:
    """Whether the solution that begins at each of `starts` in `chosen` satisfies every row.

    A row with no selected variable sums to 0, so it needs no look if 0 is within its bounds.
    """
    links = np.full(n_vars, _END), np.empty_like(rows.indices), rows.row_of_term()
    excludes_zero = (rows.lower > 0) | (rows.upper < 0)
    return _all_hold(rows, *links, excludes_zero, excludes_zero.copy(), starts, chosen)


@kernel
def _all_hold(
    rows: Rows,
    first_term: Ints,
    next_term: Ints,
    row_of_term: Ints,
    excludes_zero: Flags,
    due: Flags,
    starts: Ints,
    chosen: Flags,
) -> bool:
    for term in range(len(next_term)):
        variable = rows.indices[term]
        next_term[term], first_term[variable] = first_term[variable], term
    for start in starts:
        y = chosen[start : start + len(first_term)]
        for variable in range(len(y)):
            if y[variable]:
                term = first_term[variable]
                while term != _END:
                    due[unsigned(row_of_term[unsigned(term)])] = True
                    term = next_term[unsigned(term)]
        for row in range(len(due)):
            if due[row]:
                if side_broken(rows, row, y) != 0:
                    return False
                due[row] = excludes_zero[row]
    return True
