"""Breadth-first sweeps through a class's rows, from which the orders of its variables are made."""

from typing import NamedTuple

from amortilp.arrays import Flags, Ints
from amortilp.compiled import kernel

NONE = -1


class Graph(NamedTuple):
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


class Sweep(NamedTuple):
    """The units as they were met, and for each unit its depth and the row that led to it."""

    queue: Ints
    depth: Ints
    via: Ints
    source: Ints
    """For each row, the unit that led to it."""


@kernel
def link_terms(graph: Graph) -> None:
    for term in range(len(graph.next_term) - 1, -1, -1):
        unit = graph.unit_of_term[term]
        graph.next_term[term], graph.first_term[unit] = graph.first_term[unit], term


@kernel
def start_at_far_end(graph: Graph, sweep: Sweep, far: int) -> int:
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
def run_sweep(graph: Graph, n_roots: int, sweep: Sweep) -> tuple[int, int]:
    """Meet every unit, from the first `n_roots` of the queue and anew where no row leads on.

    Returns how many there are, and the place in the queue of the largest piece's last unit.
    """
    queue, depth = sweep.queue, sweep.depth
    for unit in range(len(depth)):
        depth[unit] = sweep.via[unit] = NONE
    for row in range(len(sweep.source)):
        sweep.source[row] = NONE
    for position in range(n_roots):
        depth[queue[position]] = 0
    head = largest = largest_end = 0
    tail = n_roots
    for start in range(-1, len(depth)):
        if start >= 0 and graph.size[start] and depth[start] == NONE:
            queue[tail], depth[start] = start, depth[queue[tail - 1]] + 1 if tail else 0
            tail += 1
        began = head
        while head < tail:
            unit, head = queue[head], head + 1
            term = graph.first_term[unit]
            while term != NONE:
                row, term = graph.row_of_term[term], graph.next_term[term]
                if graph.followed[row] and sweep.source[row] == NONE:
                    sweep.source[row] = unit
                    for other in range(graph.indptr[row], graph.indptr[row + 1]):
                        met = graph.unit_of_term[other]
                        if depth[met] == NONE:
                            queue[tail], depth[met], sweep.via[met] = met, depth[unit] + 1, row
                            tail += 1
        if tail - began > largest:
            largest, largest_end = tail - began, tail - 1
    return tail, largest_end


@kernel
def find_shortcut(graph: Graph, sweep: Sweep, n_units: int, beyond: Ints, most: Ints) -> int:
    """The row where the sweep forked most, if its lesser branches hold a fifth of all variables.

    `beyond` counts the variables that were reached through each unit, and then through each row.
    """
    n_vars = len(graph.size)
    for each in range(len(beyond)):
        beyond[each] = most[each] = 0
    shortcut, forked = NONE, n_vars // 5
    for position in range(n_units - 1, -1, -1):
        unit = sweep.queue[position]
        row, branch = sweep.via[unit], beyond[unit] + graph.size[unit]
        if row != NONE:
            beyond[sweep.source[row]] += branch
            beyond[n_vars + row] += branch
            most[row] = max(most[row], branch)
            if beyond[n_vars + row] - most[row] > forked:
                shortcut, forked = row, beyond[n_vars + row] - most[row]
    return shortcut
