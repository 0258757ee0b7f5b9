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

_MOST_SHORTCUTS = 8
_CLEARLY = 1.1
_NONE = -1
_LOOSE = -2


class _Graph(NamedTuple):
    """Units, which are groups or single variables, and the rows that they are in."""

    indptr: Ints
    unit_of_term: Ints
    row_of_term: Ints
    first_term: Ints
    next_term: Ints
    """Links the terms of each unit, from its `first_term`."""
    size: Ints
    followed: Flags
    """Whether a sweep goes through each row."""


class _Sweep(NamedTuple):
    """The units as they were met, and for each unit its depth and the row that led to it."""

    queue: Ints
    depth: Ints
    via: Ints
    source: Ints
    """For each row, the unit that led to it."""


class _Ties(NamedTuple):
    """For each variable, the first and last places of the groups' members that share a row with it.

    `last` is `_NONE` if there are none, and `_LOOSE` if no row of the variable is followed.
    """

    first: Ints
    last: Ints
    by_equality: Flags


def candidate_orders(n_vars: int, rows: Rows) -> list[Ints]:
    """The orders worth trying, the most promising first."""
    row_of_term = rows.row_of_term()
    unit_of = _units(n_vars, rows, row_of_term)
    size = np.bincount(unit_of, minlength=n_vars)
    links = np.full(n_vars, _NONE), np.empty_like(rows.indices)
    binding = np.diff(rows.indptr) > 1
    graph = _Graph(rows.indptr, unit_of[rows.indices], row_of_term, *links, size, binding)
    _link_terms(graph)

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
    unit_of = np.full(n_vars, _NONE)
    _take_disjoint(rows, groups[np.lexsort((crowding, rows.lower[groups] < 1))], unit_of)
    return np.where(unit_of == _NONE, np.arange(n_vars), unit_of)


def _swept_order(rows: Rows, graph: _Graph, unit_of: Ints, most_shortcuts: int) -> Ints:
    n_vars = len(unit_of)
    queue, depth, via = np.empty((3, n_vars), np.int64)
    sweep = _Sweep(queue, depth, via, np.empty(rows.n_rows, np.int64))
    scratch = np.empty((2, n_vars + rows.n_rows), np.int64)
    sweep.queue[0] = graph.size.argmax()
    n_units, far = _sweep(graph, 1, sweep)
    # Each sweep starts where the last one ended, which is an end once the shortcuts are gone.
    for _ in range(most_shortcuts + 1):
        _start_at_far_end(graph, sweep, far)
        n_units, far = _sweep(graph, 1, sweep)
        row = _find_shortcut(graph, sweep, n_units, *scratch) if most_shortcuts else _NONE
        if row == _NONE:
            break
        graph.followed[row] = False
    _sweep(graph, _start_at_far_end(graph, sweep, far), sweep)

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
            is_free &= unit_of[rows.indices[term]] == _NONE
        for term in range(start, end if is_free else start):
            unit_of[rows.indices[term]] = rows.indices[start]


@kernel
def _link_terms(graph: _Graph) -> None:
    for term in range(len(graph.next_term) - 1, -1, -1):
        unit = graph.unit_of_term[term]
        graph.next_term[term], graph.first_term[unit] = graph.first_term[unit], term


@kernel
def _start_at_far_end(graph: _Graph, sweep: _Sweep, far: int) -> int:
    """Queue a group at that end, which binds from the start, or else all of the deepest units."""
    queue, deepest, n_roots = sweep.queue, sweep.depth[sweep.queue[far]], 0
    for position in range(far, -1, -1):
        unit = queue[position]
        if graph.size[unit] > 1 and sweep.depth[unit] >= deepest - 2:
            queue[0] = unit
            return 1
        n_roots += sweep.depth[unit] == deepest
    for root in range(n_roots):
        queue[root] = queue[far + 1 - n_roots + root]
    return n_roots


@kernel
def _sweep(graph: _Graph, n_roots: int, sweep: _Sweep) -> tuple[int, int]:
    """Meet every unit, from the first `n_roots` of the queue and anew where no row leads on.

    Returns how many there are, and the place in the queue of the largest piece's last unit.
    """
    queue, depth = sweep.queue, sweep.depth
    for unit in range(len(depth)):
        depth[unit] = sweep.via[unit] = _NONE
    for row in range(len(sweep.source)):
        sweep.source[row] = _NONE
    for position in range(n_roots):
        depth[queue[position]] = 0
    head = largest = largest_end = 0
    tail = n_roots
    for start in range(-1, len(depth)):
        if start >= 0 and graph.size[start] and depth[start] == _NONE:
            queue[tail], depth[start] = start, depth[queue[tail - 1]] + 1 if tail else 0
            tail += 1
        began = head
        while head < tail:
            unit, head = queue[head], head + 1
            term = graph.first_term[unit]
            while term != _NONE:
                row, term = graph.row_of_term[term], graph.next_term[term]
                if graph.followed[row] and sweep.source[row] == _NONE:
                    sweep.source[row] = unit
                    for other in range(graph.indptr[row], graph.indptr[row + 1]):
                        met = graph.unit_of_term[other]
                        if depth[met] == _NONE:
                            queue[tail], depth[met], sweep.via[met] = met, depth[unit] + 1, row
                            tail += 1
        if tail - began > largest:
            largest, largest_end = tail - began, tail - 1
    return tail, largest_end


@kernel
def _find_shortcut(graph: _Graph, sweep: _Sweep, n_units: int, beyond: Ints, most: Ints) -> int:
    """The row where the sweep forked most, if its lesser branches hold a fifth of all variables.

    `beyond` counts the variables that were reached through each unit, and then through each row.
    """
    n_vars = len(graph.size)
    for each in range(len(beyond)):
        beyond[each] = most[each] = 0
    shortcut, forked = _NONE, n_vars // 5
    for position in range(n_units - 1, -1, -1):
        unit = sweep.queue[position]
        row, branch = sweep.via[unit], beyond[unit] + graph.size[unit]
        if row != _NONE:
            beyond[sweep.source[row]] += branch
            beyond[n_vars + row] += branch
            most[row] = max(most[row], branch)
            if beyond[n_vars + row] - most[row] > forked:
                shortcut, forked = row, beyond[n_vars + row] - most[row]
    return shortcut


@kernel
def _find_ties(rows: Rows, graph: _Graph, place: Ints, ties: _Ties) -> None:
    for row in range(len(graph.followed)):
        if graph.followed[row]:
            first, last = 1 << 62, _NONE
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
