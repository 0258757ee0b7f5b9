"""Compiling rows to a diagram. No later check could see a missing path, so this code is trusted.

The variables are decided in turn. A row's *load* is how far the decisions so far have raised its
sum above the least that it could be, and a *state* is the loads of the rows that are begun and not
finished. Two sets of decisions with one state have the same completions, so they share a node.
Loads are integers, and states are compared in full. The order changes only the diagram's size.
"""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Ints
from amortilp.compiled import inner, kernel, unsigned
from amortilp.proofs.diagram import DEAD, DONE, MAX_VARIABLES, Diagram, Numbers, is_order
from amortilp.proofs.whole_rows import WholeRows

MAX_WORK = 200_000_000
"""About a second. A state costs a unit for each of its words and each row that it updates."""

MAX_STATES = 1 << 23
MAX_NODES = 1 << 19
_MAX_LEVEL_WORDS = 1 << 17
_WORK_A_STATE = 4
_NONE = -1
_MIXER = 0x2545F4914F6CDD1D


class _Steps(NamedTuple):
    """What deciding each level's variable does to each of its rows, a line of `table` a row."""

    starts: Ints
    table: Ints


# The columns of `_Steps.table`. `_REST` is the load that later variables can still add.
_WORD, _SHIFT, _MASK, _IF_0, _IF_1, _REST, _LEAST, _MOST = range(8)


def compile_diagram(
    n_vars: int, rows: tuple[WholeRows, WholeRows], order: Ints, work: int = MAX_WORK
) -> Diagram | None:
    """The diagram of the rows that `bracket` restated, or None if it overflows a budget.

    The feasible set lies between those of the inner and the outer rows. So where the two differ,
    both are compiled, and the result counts only if it is the same.
    """
    if n_vars > MAX_VARIABLES or not is_order(order, n_vars):
        return None
    inner, outer = rows
    diagram = _compile(inner, order, work)
    if diagram is None or inner is outer:
        return diagram
    other = _compile(outer, order, work)
    return diagram if other is not None and other.same_as(diagram) else None


def _compile(rows: WholeRows, order: Ints, work: int) -> Diagram | None:
    n_vars, n_rows, n_terms = len(order), len(rows.lower), len(rows.indices)
    level_of = np.empty(n_vars, np.int64)
    level_of[order] = np.arange(n_vars)
    starts = np.zeros(n_vars + 1, np.int64)
    np.bincount(level_of[rows.indices], minlength=n_vars).cumsum(out=starts[1:])
    steps = _Steps(starts, np.empty((n_terms, 8), np.int64))
    row_of_step, rest = np.empty(n_terms, np.int64), np.zeros(n_rows, np.int64)
    possible = _list_steps(rows, level_of, starts.copy(), steps.table, row_of_step, rest)
    width = _place_loads(steps, row_of_step, rest, np.full(n_rows, _NONE), np.zeros_like(rest))

    most_states = min(work // (_WORK_A_STATE + width), MAX_STATES) + 4
    words = np.empty((2, min(most_states * width, _MAX_LEVEL_WORDS) + 2 * width), np.int64)
    slots = np.empty(4 * (words.shape[1] // width), np.int32)
    arcs, firsts = np.empty((most_states, 2), np.int32), np.zeros(n_vars + 2, np.int64)
    words[0, :width], firsts[1] = 0, possible
    if not _expand(steps, width, work, words[0], words[1], slots, firsts, arcs):
        return None
    nodes = np.empty((3, min(firsts[-1], MAX_NODES) + 2), np.int32)
    nodes[:, :2] = [n_vars], [DEAD], [DEAD]
    node_of = np.full(firsts[-1] + 1, DONE if possible else DEAD, np.int32)
    n_nodes = _reduce(firsts, arcs, words[0], slots, node_of, nodes)
    if n_nodes == _NONE:
        return None
    level, low, high = nodes[:, :n_nodes].copy()
    return Diagram(order.astype(np.int32), level, low, high, int(node_of[0]))


@kernel
def _list_steps(
    rows: WholeRows, level_of: Ints, free: Ints, table: Ints, row_of_step: Ints, total: Ints
) -> bool:
    """List the terms by level, as loads. Return False if some row can never hold."""
    possible = True
    for row in range(len(total)):
        smallest = 0
        for term in range(rows.indptr[row], rows.indptr[row + 1]):
            smallest += min(rows.weights[term], 0)
            total[row] += abs(rows.weights[term])
        least, most = (
            max(rows.lower[row] - smallest, 0),
            min(rows.upper[row] - smallest, total[row]),
        )
        possible &= least <= most
        sign = 1
        if total[row] - least < most:  # The negated row says the same with smaller loads.
            sign, least, most = -1, total[row] - most, total[row] - least
        for term in range(rows.indptr[row], rows.indptr[row + 1]):
            level, weight = level_of[rows.indices[term]], sign * rows.weights[term]
            step = free[level]
            free[level] += 1
            row_of_step[step] = row if weight else _NONE
            table[step, _IF_0], table[step, _IF_1] = max(-weight, 0), max(weight, 0)
            table[step, _LEAST], table[step, _MOST] = least, most
    return possible


@kernel
def _place_loads(steps: _Steps, row_of_step: Ints, rest: Ints, place: Ints, taken: Ints) -> int:
    """Give each load bits of its own from its row's first step to its last. Count the words."""
    table, width = steps.table, 1
    for step in range(len(row_of_step)):
        row = row_of_step[step]
        if row == _NONE:  # A weight of 0: a step that reads and writes no bits, and always holds.
            for column in range(8):
                table[step, column] = 0
            continue
        bits = 1
        while bits < 64 and table[step, _MOST] >> bits > 0:
            bits *= 2
        mask = -1 if bits == 64 else (1 << bits) - 1
        if place[row] == _NONE:
            at = 0
            while taken[at // 64] & (mask << at % 64):
                at += 64 if taken[at // 64] == -1 else bits
            place[row], width = at, max(width, at // 64 + 1)
            taken[at // 64] |= mask << at % 64
        word, shift = place[row] // 64, place[row] % 64
        rest[row] -= table[step, _IF_0] + table[step, _IF_1]
        table[step, _WORD], table[step, _SHIFT] = word, shift
        table[step, _MASK], table[step, _REST] = mask, rest[row]
        if rest[row] == 0:
            taken[word] &= ~(mask << shift)
    return width


@kernel
def _expand(
    steps: _Steps,
    width: int,
    work: int,
    states: Ints,
    children: Ints,
    slots: Numbers,
    firsts: Ints,
    arcs: Numbers,
) -> bool:
    """Go down, noting where each state leads. Level `l` has the states from `firsts[l]` on.

    Returns False once the levels left, if as wide as this one, would take more than `work`.
    """
    n_levels = len(steps.starts) - 1
    for level in range(n_levels):
        first, n_states = firsts[level], firsts[level + 1] - firsts[level]
        start, end = steps.starts[level], steps.starts[level + 1]
        ahead = (n_levels - level) * (_WORK_A_STATE + width) + steps.starts[n_levels] - start
        fits = 2 * n_states * width <= len(children) and first + n_states <= len(arcs)
        if n_states * ahead > work or not fits:
            return False
        work -= n_states * (_WORK_A_STATE + width + end - start)
        size, n_children = _empty_slots(slots, 2 * n_states), 0
        for state in range(n_states):
            for value in range(2):
                at = n_children * width
                for word in range(width):
                    children[unsigned(at + word)] = states[unsigned(state * width + word)]
                child = _NONE
                if _decide(steps.table, start, end, value, children, at):
                    child = _find_or_add(children, n_children, width, slots, size)
                    n_children += child == n_children
                arcs[unsigned(first + state), value] = child
        firsts[level + 2] = firsts[level + 1] + n_children
        states, children = children, states
    return True


@inner
def _decide(table: Ints, start: int, end: int, value: int, state: Ints, at: int) -> bool:
    """Add one decision to the state that begins `at`. Return False if a row can no longer hold."""
    for step in range(unsigned(start), unsigned(end)):
        word, shift = unsigned(at + table[step, _WORD]), table[step, _SHIFT]
        rest, least, most = table[step, _REST], table[step, _LEAST], table[step, _MOST]
        before = (state[word] >> shift) & table[step, _MASK]
        load = before + table[step, unsigned(_IF_0 + value)]
        if load > most or load + rest < least:
            return False
        if rest == 0:
            load = 0  # The row is finished, and its bits are free for another.
        elif load >= least:
            load = max(load, most - rest)  # Up to there, every completion keeps the row.
        state[word] ^= (before ^ load) << shift
    return True


@kernel
def _reduce(
    firsts: Ints, arcs: Numbers, pairs: Ints, slots: Numbers, node_of: Numbers, nodes: Numbers
) -> int:
    """Go up, making a node of each distinct pair of arcs whose 1-arc is alive. Count the nodes."""
    n_nodes = 2
    for level in range(len(firsts) - 3, -1, -1):
        below = firsts[level + 1]
        size, n_pairs = _empty_slots(slots, below - firsts[level]), 0
        for state in range(firsts[level], below):
            low = DEAD if arcs[state, 0] == _NONE else node_of[below + arcs[state, 0]]
            high = DEAD if arcs[state, 1] == _NONE else node_of[below + arcs[state, 1]]
            node = low
            if high != DEAD:
                pairs[n_pairs] = (low << 32) | high
                node = n_nodes + _find_or_add(pairs, n_pairs, 1, slots, size)
                if node == nodes.shape[1]:
                    return _NONE
                n_pairs += node == n_nodes + n_pairs
                nodes[0, node], nodes[1, node], nodes[2, node] = level, low, high
            node_of[state] = node
        n_nodes += n_pairs
    return n_nodes


@inner
def _empty_slots(slots: Numbers, n_keys: int) -> int:
    """Clear a hash table for so many keys, and return its size, which is a power of two."""
    size = 2
    while size < 2 * n_keys:
        size *= 2
    for slot in range(size):
        slots[slot] = _NONE
    return size


@inner
def _find_or_add(keys: Ints, new: int, width: int, slots: Numbers, size: int) -> int:
    """The number of an earlier key that equals key `new`, or else `new`, which is then added."""
    slot = 0
    for word in range(width):
        slot = (slot ^ keys[unsigned(new * width + word)]) * _MIXER
        slot ^= slot >> 32
    slot = (slot * _MIXER) >> 32
    while True:
        slot = (slot + 1) & (size - 1)
        old = slots[unsigned(slot)]
        if old == _NONE:
            slots[unsigned(slot)] = new
            return new
        differences = 0
        for word in range(width):
            differences |= keys[unsigned(old * width + word)] ^ keys[unsigned(new * width + word)]
        if differences == 0:
            return old
