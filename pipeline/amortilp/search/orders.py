"""Orders of the variables under which a diagram is likely to be narrow.

A diagram is narrow when few rows are begun and unfinished at any point. So the variables are taken
as a breadth-first sweep meets them, from one end of the problem to the other. A group moves as one.
A row that ties distant parts together, such as "at most one subject in the sentence", would let
the sweep jump ahead, so such shortcuts are found and left out.
"""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Flags, Ints
from amortilp.compiled import kernel
from amortilp.model.rows import Rows
from amortilp.search.sweeps import (
    NONE,
    Graph,
    Sweep,
    find_shortcut,
    link_terms,
    run_sweep,
    start_at_far_end,
)

_MOST_SHORTCUTS = 8
_CLEARLY = 1.1
_LOOSE = -2


class _Ties(NamedTuple):
    """For each variable, the first and last places of the groups' members that share a row with it.

    `last` is `NONE` if there are none, and `_LOOSE` if no row of the variable is followed.
    """

    first: Ints
    last: Ints
    by_equality: Flags


def candidate_orders(n_vars: int, rows: Rows) -> list[Ints]:
    """The orders worth trying, the most promising first."""
    row_of_term = rows.row_of_term()
    unit_of = _units(n_vars, rows, row_of_term)
    size = np.bincount(unit_of, minlength=n_vars)
    links = np.full(n_vars, NONE), np.empty_like(rows.indices)
    binding = np.diff(rows.indptr) > 1
    graph = Graph(rows.indptr, unit_of[rows.indices], row_of_term, *links, size, binding)
    link_terms(graph)

    def span(order: Ints) -> int:
        return _span(rows, order, np.empty_like(order))

    pruned = graph._replace(followed=binding.copy())
    swept, given = _swept_order(rows, pruned, unit_of, _MOST_SHORTCUTS), np.arange(n_vars)
    if not np.array_equal(pruned.followed, binding):  # What forks in a mesh is no shortcut.
        whole = _swept_order(rows, graph, unit_of, 0)
        swept = whole if _CLEARLY * span(whole) < span(swept) else swept
    given_span, swept_span = span(given), span(swept)
    orders = [given, swept] if _CLEARLY * given_span < swept_span else [swept, given]
    # Where most rows are open for long under either order, the second fares no better.
    tangled = min(given_span, swept_span) > n_vars * max(binding.sum(), 1) / 3
    hopeless = tangled or given_span > 2 * swept_span or np.array_equal(swept, given)
    return orders[:1] if hopeless else orders


def _units(n_vars: int, rows: Rows, row_of_term: Ints) -> Ints:
    """Each variable's unit, named by its first member.

    Of overlapping groups, the one that overlaps least is taken: a word's labels, and not "exactly
    one verb in the sentence". The proofs take the largest, which would tear the words apart.
    """
    is_group = rows.upper == 1
    is_group[row_of_term[rows.coefficients != 1]] = False
    groups_of = np.bincount(rows.indices, is_group[row_of_term], n_vars)
    overlap = np.bincount(row_of_term, groups_of[rows.indices], rows.n_rows)
    groups = np.flatnonzero(is_group & (overlap > 0))
    crowding = overlap[groups] / np.diff(rows.indptr)[groups]
    unit_of = np.full(n_vars, NONE)
    _take_disjoint(rows, groups[np.lexsort((crowding, rows.lower[groups] < 1))], unit_of)
    return np.where(unit_of == NONE, np.arange(n_vars), unit_of)


def _swept_order(rows: Rows, graph: Graph, unit_of: Ints, most_shortcuts: int) -> Ints:
    n_vars = len(unit_of)
    queue, depth, via = np.empty((3, n_vars), np.int64)
    sweep = Sweep(queue, depth, via, np.empty(rows.n_rows, np.int64))
    scratch = np.empty((2, n_vars + rows.n_rows), np.int64)
    sweep.queue[0] = graph.size.argmax()
    n_units, far = run_sweep(graph, 1, sweep)
    # Each sweep starts where the last one ended, which is an end once the shortcuts are gone.
    for _ in range(most_shortcuts + 1):
        start_at_far_end(graph, sweep, far)
        n_units, far = run_sweep(graph, 1, sweep)
        row = find_shortcut(graph, sweep, n_units, *scratch) if most_shortcuts else NONE
        if row == NONE:
            break
        graph.followed[row] = False
    run_sweep(graph, start_at_far_end(graph, sweep, far), sweep)

    rank = np.empty(n_vars, np.int64)
    rank[sweep.queue[:n_units]] = np.arange(n_units)
    rank = rank[unit_of]
    place = 4 * n_vars * rank + 2 * np.arange(n_vars)
    ties = _Ties(np.full(n_vars, place.max() + 1), np.full(n_vars, _LOOSE), np.zeros(n_vars, bool))
    _find_ties(rows, graph, place, ties)
    single, last_group = graph.size[unit_of] == 1, ties.last // (4 * n_vars)
    # What equalities tie to two groups, such as a pair of labels, lies between them.
    between = single & ties.by_equality & (ties.first // (4 * n_vars) < last_group)
    place[between] = (4 * n_vars * last_group - n_vars + rank)[between]
    # What inequalities tie to groups, such as an AND, is a free guess until they are decided.
    decided = single & ~ties.by_equality & (ties.last >= 0)
    place[decided] = ties.last[decided] + 1
    # What is only in shortcuts settles how much they bind, so it goes first, the heaviest first.
    if (loose := single & (ties.last == _LOOSE)).any():
        weight = np.bincount(rows.indices, np.abs(rows.coefficients), n_vars)[loose]
        place[loose] = -1 - weight.argsort(kind="stable").argsort()
    return place.argsort(kind="stable")


@kernel
def _take_disjoint(rows: Rows, groups: Ints, unit_of: Ints) -> None:
    for row in groups:
        start, end, is_free = rows.indptr[row], rows.indptr[row + 1], True
        for term in range(start, end):
            is_free &= unit_of[rows.indices[term]] == NONE
        for term in range(start, end if is_free else start):
            unit_of[rows.indices[term]] = rows.indices[start]


@kernel
def _find_ties(rows: Rows, graph: Graph, place: Ints, ties: _Ties) -> None:
    for row in range(len(graph.followed)):
        if graph.followed[row]:
            first, last = 1 << 62, NONE
            for term in range(rows.indptr[row], rows.indptr[row + 1]):
                if graph.size[graph.unit_of_term[term]] > 1:
                    at = place[rows.indices[term]]
                    first, last = min(first, at), max(last, at)
            for term in range(rows.indptr[row], rows.indptr[row + 1]):
                variable = rows.indices[term]
                ties.first[variable] = min(ties.first[variable], first)
                ties.last[variable] = max(ties.last[variable], last)
                ties.by_equality[variable] |= rows.lower[row] == rows.upper[row]


@kernel
def _span(rows: Rows, order: Ints, level_of: Ints) -> int:
    """For how many levels the rows are begun and unfinished, in all."""
    for level in range(len(order)):
        level_of[order[level]] = level
    total = 0
    for row in range(len(rows.lower)):
        first, last = len(order), 0
        for term in range(rows.indptr[row], rows.indptr[row + 1]):
            level = level_of[rows.indices[term]]
            first, last = min(first, level), max(last, level)
        total += max(last - first, 0)
    return total
