"""Seeded generators of the families. Each gives a structure and a row of scores an instance."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import combinations, pairwise, permutations, product
from typing import NamedTuple

import numpy as np

from amortilp import Builder, Structure
from amortilp.arrays import Floats, Ints

Rng = np.random.Generator

N_LABELS = 9
GRID_SIDE = 8


class Instances(NamedTuple):
    structures: list[Structure]
    scores: list[Floats]


def by_size(
    sizes: Iterable[int], build: Callable[[int], Structure], score: Callable[[int], Floats]
) -> Instances:
    """Instances of one size share a structure."""
    sizes, build = [int(size) for size in sizes], cache(build)
    return Instances([build(size) for size in sizes], [score(size) for size in sizes])


def chains(rng: Rng, count: int, unique_labels: int = 0) -> Instances:
    """Label 5 to 22 words, with a score for each label and for each pair of neighbouring labels.

    Each of the first `unique_labels` may be used once in a sentence. Longer sentences would be
    past the size that the free licence of Gurobi allows.
    """

    def build(n_words: int) -> Structure:
        builder = Builder()
        words = [builder.labels(f"w{word}", range(N_LABELS)) for word in range(n_words)]
        builder.chain(words)
        for label in range(unique_labels):
            builder.at_most(1, [word[label] for word in words])
        return builder.build(names=False)

    def score(n_words: int) -> Floats:
        labels = 2 * rng.normal(size=n_words * N_LABELS)
        return np.concatenate([labels, np.tile(transitions, n_words - 1)])

    transitions = rng.normal(size=N_LABELS**2)
    return by_size(rng.integers(5, 23, count), build, score)


def and_chains(rng: Rng, count: int) -> Instances:
    """Chains of five words, with each pair of labels written as an AND."""
    builder = Builder()
    words = [builder.labels(f"w{word}", range(N_LABELS)) for word in range(5)]
    for these, those in pairwise(words):
        for pair in product(these.values(), those.values()):
            builder.all_of(str(pair), pair)
    structure = builder.build(names=False)
    labels = 2 * rng.normal(size=(count, 5 * N_LABELS))
    pairs = np.tile(rng.normal(size=N_LABELS**2), (count, 4))
    return Instances([structure] * count, list(np.hstack([labels, pairs])))


def shuffled_chains(rng: Rng, count: int) -> Instances:
    """Chains whose variables and rows are in no order."""

    @cache
    def shuffled(structure: Structure) -> tuple[Structure, Ints]:
        rows, columns = rng.permutation(len(structure.lower)), rng.permutation(structure.n_vars)
        bounds = structure.lower[rows], structure.upper[rows]
        return Structure(structure.A[rows][:, columns], *bounds), columns

    instances = Instances([], [])
    for structure, scores in zip(*chains(rng, count), strict=True):
        instances.structures.append(shuffled(structure)[0])
        instances.scores.append(scores[shuffled(structure)[1]])
    return instances


def clusterings(rng: Rng, count: int) -> Instances:
    """Link 10 to 25 items transitively, from noisy evidence of four true clusters."""

    def build(n_items: int) -> Structure:
        builder = Builder()
        link = {pair: builder.variable(str(pair)) for pair in combinations(range(n_items), 2)}
        for triple in combinations(range(n_items), 3):
            sides = [link[pair] for pair in combinations(triple, 2)]
            for side in sides:
                builder.linear(dict.fromkeys(sides, 1) | {side: -1}, upper=1)
        return builder.build(names=False)

    def score(n_items: int) -> Floats:
        cluster, (first, second) = rng.integers(4, size=n_items), np.triu_indices(n_items, 1)
        return np.where(cluster[first] == cluster[second], 1, -1) + rng.normal(size=len(first))

    return by_size(rng.integers(10, 26, count), build, score)


def orderings(rng: Rng, count: int) -> Instances:
    """Put 10 to 16 items in a line, from noisy evidence of which of two comes first."""

    def build(n_items: int) -> Structure:
        builder = Builder()
        before = {pair: builder.variable(str(pair)) for pair in combinations(range(n_items), 2)}
        for a, b, c in combinations(range(n_items), 3):
            builder.linear({before[a, b]: 1, before[b, c]: 1, before[a, c]: -1}, lower=0, upper=1)
        return builder.build(names=False)

    def score(n_items: int) -> Floats:
        place, (first, second) = rng.normal(size=n_items), np.triu_indices(n_items, 1)
        return place[second] - place[first] + rng.normal(size=len(first))

    return by_size(rng.integers(10, 17, count), build, score)


def coverages(rng: Rng, count: int) -> Instances:
    """Choose up to 100 words from 30 sentences, to cover 120 concepts. A class an instance."""
    instances, popularity = Instances([], []), 1 / np.arange(3, 123)
    for _ in range(count):
        lengths = rng.integers(8, 36, 30)
        mentions = rng.random((120, 30)) < np.outer(popularity / popularity.sum(), lengths / 2)
        A = np.block([[-1.0 * mentions, np.eye(120)], [lengths, np.zeros(120)]])
        instances.structures.append(Structure(A, -np.inf, [0] * 120 + [100]))
        instances.scores.append(np.concatenate([np.zeros(30), rng.gamma(2, size=120)]))
    return instances


def grid_arcs() -> tuple[Ints, ...]:
    """The tails and heads of the arcs that lead east or south, in the order of their tails."""
    cells = list(np.ndindex(GRID_SIDE, GRID_SIDE))
    arcs = [
        (tail, head)
        for tail, head in permutations(range(len(cells)), 2)
        if tuple(np.subtract(cells[head], cells[tail])) in ((0, 1), (1, 0))
    ]
    return tuple(np.array(arcs).T.copy())


def paths(rng: Rng, count: int) -> Instances:
    """The cheapest way across a grid, as one unit of flow."""
    (tails, heads), node = grid_arcs(), np.eye(GRID_SIDE**2)
    supply = node[0] - node[-1]
    structure = Structure((node[tails] - node[heads]).T, supply, supply)
    return Instances([structure] * count, list(-rng.lognormal(size=(count, len(tails)))))


def knapsacks(rng: Rng, count: int, n_items: int, n_rows: int, fits: float) -> Instances:
    """Whole weights from 20 to 80, of which the share `fits` fits, and values that follow them."""
    weights = rng.integers(20, 81, (n_rows, n_items))
    structure = Structure(weights, -np.inf, np.floor(fits * weights.sum(axis=1)))
    values = weights.mean(axis=0) * rng.lognormal(sigma=0.3, size=(count, n_items))
    return Instances([structure] * count, list(values))


def assignments(rng: Rng, count: int) -> Instances:
    """Match 10 to 30 things with as many others."""

    def build(side: int) -> Structure:
        return Structure(_rows_and_columns(side), 1, 1)

    return by_size(rng.integers(10, 31, count), build, lambda side: rng.normal(size=side**2))


def diverse_matchings(rng: Rng, count: int) -> Instances:
    """Match 20 with 20, in three fields, with 8 to 12 of the pairs within a field."""
    same = np.equal.outer(*rng.integers(3, size=(2, 20))).ravel()
    structure = Structure(np.vstack([_rows_and_columns(20), same]), [1] * 40 + [8], [1] * 40 + [12])
    return Instances([structure] * count, list(rng.normal(size=(count, 400))))


def _rows_and_columns(side: int) -> Floats:
    return np.vstack([np.kron(np.eye(side), np.ones(side)), np.kron(np.ones(side), np.eye(side))])
