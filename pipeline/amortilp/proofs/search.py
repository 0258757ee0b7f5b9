"""The search for multipliers, at a cost that follows what changes and not the size of the class.

After the first rounds few multipliers still move. A round therefore visits only the rows that are
unsettled, the groups whose scores those touch, and the rows of the variables that then change.
`settle` keeps running sums, so nothing that it finds is a proof until it has been recomputed.
"""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.compiled import kernel, unsigned
from amortilp.model.rows import Rows
from amortilp.proofs.groups import Groups
from amortilp.proofs.multipliers import ACTIVITY, MULTIPLIER, direction_of, step_multiplier


class Search(NamedTuple):
    """What a class keeps for its searches.

    Attributes:
        starts, rows, coefficients: The coupling rows, a column for each variable.
        group_of: Each variable's group.
        adjusted, duals: The scores with the rows priced in, and the multipliers behind them.
        unsettled, stale: Queues of rows and of groups.
    """

    starts: Ints
    rows: Ints
    coefficients: Floats
    group_of: Ints
    adjusted: Floats
    duals: Floats
    unsettled: Ints
    stale: Ints


ITEM, IS_QUEUED = range(2)
"""The lines of a queue: its items, and a flag for each thing that could be one."""


def search_of(n_vars: int, groups: Groups, coupling: Rows) -> Search:
    n_terms = len(coupling.indices)
    search = Search(
        starts=np.zeros(n_vars + 2, np.int64),
        rows=np.empty(n_terms, np.int64),
        coefficients=np.empty(n_terms),
        group_of=np.empty(n_vars, np.int64),
        adjusted=np.empty(n_vars),
        duals=np.empty((3, coupling.n_rows)),
        unsettled=np.zeros((2, coupling.n_rows + 1), np.int64),
        stale=np.zeros((2, len(groups.indptr)), np.int64),
    )
    _index(groups, coupling, search)
    return search


@kernel
def _index(groups: Groups, coupling: Rows, search: Search) -> None:
    for group in range(len(groups.indptr) - 1):
        for variable in groups.members[groups.indptr[group] : groups.indptr[group + 1]]:
            search.group_of[variable] = group
    # A counting sort. Each start is held one place on, and advances as its column fills.
    starts = search.starts
    for variable in coupling.indices:
        starts[variable + 2] += 1
    for place in range(1, len(starts)):
        starts[place] += starts[place - 1]
    for row in range(len(coupling.lower)):
        for term in range(coupling.indptr[row], coupling.indptr[row + 1]):
            place = starts[coupling.indices[term] + 1]
            search.rows[place], search.coefficients[place] = row, coupling.coefficients[term]
            starts[coupling.indices[term] + 1] += 1


@kernel
def measure(coupling: Rows, search: Search, y: Flags) -> bool:
    """`measure_rows`, from only the columns that `y` selects. The sums round the same way."""
    activity = search.duals[ACTIVITY]
    for row in range(len(activity)):
        activity[row] = 0.0
    for variable in range(len(y)):
        if y[variable]:
            start, end = unsigned(search.starts[variable]), unsigned(search.starts[variable + 1])
            for term in range(start, end):
                activity[unsigned(search.rows[term])] += search.coefficients[term]
    feasible = True
    for row in range(len(activity)):
        feasible &= (activity[row] >= coupling.lower[row]) & (activity[row] <= coupling.upper[row])
    return feasible


@kernel
def settle(
    groups: Groups,
    coupling: Rows,
    search: Search,
    y: Flags,
    first_step: float,
    tolerance: float,
    rounds: int,
) -> int:
    """Step the multipliers until `y` seems feasible and within `tolerance`. Return the rounds left.

    `y` must be the best assignment under `search.adjusted`, with its activities measured.
    """
    n_rows = len(coupling.lower)
    for row in range(n_rows):
        search.unsettled[ITEM, row] = row
    n_rows, _ = _drop_settled(coupling, search, n_rows)
    while rounds > 0:
        rounds -= 1
        n_groups = _step(coupling, search, n_rows, first_step)
        n_rows = _choose_again(groups, search, y, n_groups, n_rows)
        n_rows, gap = _drop_settled(coupling, search, n_rows)
        if gap <= tolerance:
            break
    return rounds


@kernel
def _step(coupling: Rows, search: Search, n_rows: int, first_step: float) -> int:
    """Move each unsettled row's multiplier. Queue the groups that it touches, and count them."""
    n_groups = 0
    for position in range(n_rows):
        row = unsigned(search.unsettled[ITEM, position])
        change = step_multiplier(coupling, search.duals, row, first_step)
        for term in range(unsigned(coupling.indptr[row]), unsigned(coupling.indptr[row + 1])):
            variable = unsigned(coupling.indices[term])
            search.adjusted[variable] -= change * coupling.coefficients[term]
            n_groups = _enqueue(search.stale, n_groups, search.group_of[variable])
    return n_groups


@kernel
def _choose_again(groups: Groups, search: Search, y: Flags, n_groups: int, n_rows: int) -> int:
    """Give each stale group its best member. Queue the rows that this changes, and count all."""
    for position in range(n_groups):
        group = search.stale[ITEM, position]
        search.stale[IS_QUEUED, group] = False
        top, winner, held = -np.inf if group < groups.n_exact else 0.0, -1, -1
        for place in range(unsigned(groups.indptr[group]), unsigned(groups.indptr[group + 1])):
            variable = groups.members[place]
            if y[unsigned(variable)]:
                held = variable
            if search.adjusted[unsigned(variable)] > top:
                top, winner = search.adjusted[unsigned(variable)], variable
        if winner != held:
            for variable in (held, winner):
                if variable >= 0:
                    n_rows = _flip(search, y, variable, n_rows)
    return n_rows


@kernel
def _flip(search: Search, y: Flags, variable: int, n_rows: int) -> int:
    y[variable] = not y[variable]
    sign = 1.0 if y[variable] else -1.0
    for term in range(unsigned(search.starts[variable]), unsigned(search.starts[variable + 1])):
        search.duals[ACTIVITY, unsigned(search.rows[term])] += sign * search.coefficients[term]
        n_rows = _enqueue(search.unsettled, n_rows, search.rows[term])
    return n_rows


@kernel
def _drop_settled(coupling: Rows, search: Search, n_rows: int) -> tuple[int, float]:
    """Keep the rows whose multipliers would move. Return their count and the gap that they leave.

    The gap is infinite if one of them is broken.
    """
    n_kept, gap = 0, 0.0
    for position in range(n_rows):
        row = unsigned(search.unsettled[ITEM, position])
        moves = direction_of(coupling, search.duals, row) != 0
        search.unsettled[ITEM, unsigned(n_kept)], search.unsettled[IS_QUEUED, row] = row, moves
        n_kept += moves
        activity, multiplier = search.duals[ACTIVITY, row], search.duals[MULTIPLIER, row]
        lower, upper = coupling.lower[row], coupling.upper[row]
        slack = upper - activity if multiplier > 0 else activity - lower if multiplier < 0 else 0.0
        gap += abs(multiplier) * slack if (lower <= activity) & (activity <= upper) else np.inf
    return n_kept, gap


@kernel
def _enqueue(queue: Ints, length: int, item: int) -> int:
    """Append `item` unless it is there, and return the length. It has no branch to mispredict."""
    queue[ITEM, unsigned(length)] = item
    length += 1 - queue[IS_QUEUED, unsigned(item)]
    queue[IS_QUEUED, unsigned(item)] = True
    return length
