"""Seeded generators of trees and tours, and Chu-Liu-Edmonds to compare with."""

from itertools import combinations

import numpy as np
from numba import njit
from problems import Instances, Rng, by_size
from racing import Solve

from amortilp import Builder, Structure
from amortilp.arrays import Floats, Ints


def trees(rng: Rng, count: int, rules: bool = False) -> Instances:
    """Parse 10 to 40 words, from noisy evidence of a true tree whose arcs are mostly short.

    The rules: one word hangs from the root, the first three words take at most two dependents each,
    and at most one arc spans more than half of the sentence.
    """

    def build(n_words: int) -> Structure:
        builder = Builder()
        arcs = {pair: builder.variable(str(pair)) for pair in _arcs(n_words)}
        builder.tree(arcs, root=0, single_root=rules)
        if rules:
            for word in 1, 2, 3:
                builder.at_most(2, [arcs[head, other] for head, other in arcs if head == word])
            long = [arcs[a, b] for a, b in arcs if a and 2 * abs(a - b) > n_words]
            builder.at_most(1, long)
        return builder.build(names=False)

    def score(n_words: int) -> Floats:
        heads, dependents = np.array(_arcs(n_words)).T
        true_head, attached = np.zeros(n_words + 1, np.int64), rng.permutation(n_words) + 1
        for position, word in enumerate(attached[1:], 1):
            distance = np.abs(attached[:position] - word) * rng.exponential(size=position)
            true_head[word] = attached[distance.argmin()]
        nearness = -np.log(np.where(heads == 0, n_words / 4, np.abs(heads - dependents)))
        return 3 * (true_head[dependents] == heads) + nearness + 1.5 * rng.normal(size=len(heads))

    return by_size(rng.integers(10, 41, count), build, score)


def tours(rng: Rng, count: int, n_cities: int = 20) -> Instances:
    """The shortest tour of cities drawn anew in the unit square."""
    pairs = list(combinations(range(n_cities), 2))

    def build(_: int) -> Structure:
        builder = Builder()
        builder.tour({pair: builder.variable(str(pair)) for pair in pairs})
        return builder.build(names=False)

    def score(_: int) -> Floats:
        ends = rng.random((n_cities, 2))[np.array(pairs)]
        return -np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)

    return by_size([n_cities] * count, build, score)


def chu_liu_edmonds(structure: Structure) -> Solve:
    n_words = round(structure.n_vars**0.5)
    heads, dependents = np.array(_arcs(n_words)).T.copy()
    return lambda scores: _chu_liu_edmonds(scores, heads, dependents, n_words + 1)[0]


def _arcs(n_words: int) -> list[tuple[int, int]]:
    words = range(1, n_words + 1)
    return [(head, word) for word in words for head in (0, *words) if head != word]


@njit
def _chu_liu_edmonds(scores: Floats, heads: Ints, dependents: Ints, n: int) -> tuple[float, Ints]:
    """The dense form, which takes time in proportion to the number of arcs. Node 0 is the root."""
    gain, arc = np.full((2 * n, n), -np.inf), np.empty((2 * n, n), np.int64)
    for each in range(len(scores)):
        gain[dependents[each], heads[each]], arc[dependents[each], heads[each]] = scores[each], each
    head, parent = np.full(2 * n, -1), np.full(2 * n, -1)
    outermost, joined, last = np.arange(n), np.arange(n), n - 1
    for node in range(1, n):
        unit = node
        while True:
            head[unit] = gain[unit].argmax()
            top = head[unit]
            while joined[top] != top:
                top = joined[top]
            if top != node:
                joined[node] = top
                break
            last += 1
            while parent[unit] < 0:
                taken, parent[unit] = gain[unit, head[unit]], last
                for other in range(n):
                    if gain[unit, other] - taken > gain[last, other]:
                        gain[last, other], arc[last, other] = (
                            gain[unit, other] - taken,
                            arc[unit, other],
                        )
                unit = outermost[head[unit]]
            for other in range(n):
                if parent[outermost[other]] == last:
                    outermost[other], gain[last, other] = last, -np.inf
            unit = last
    tree, value = np.zeros(n, np.int64), 0.0
    for unit in range(last, 0, -1):
        if head[unit] >= 0:
            each = arc[unit, head[unit]]
            entered, value = dependents[each], value + scores[each]
            tree[entered] = heads[each]
            while entered != unit:
                head[entered], entered = -1, parent[entered]
    return value, tree
