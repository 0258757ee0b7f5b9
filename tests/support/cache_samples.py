"""Small classes, and entries for them whose solutions and margins come from enumeration."""

from functools import cache
from itertools import product

import numpy as np

from amortilp.cache.entry import Entry, encode
from amortilp.cache.stores.store import Addition
from amortilp.cache.upkeep.scanning import snapshot_of
from amortilp.model.canonical import canonicalize
from amortilp.model.forest import Forest
from amortilp.model.structure import Structure, definition_of


@cache
def labelling(n_groups=2, n_labels=3):
    """Each group takes one label, and no two groups take the first."""
    one_each = np.kron(np.eye(n_groups), np.ones(n_labels))
    first_once = np.tile(np.eye(n_labels)[0], n_groups)
    return Structure(np.vstack([one_each, first_once]), [1] * n_groups + [0], 1)


def labelling_class(n_groups=2, n_labels=3):
    return definition_of(labelling(n_groups, n_labels)).equivalence_class


@cache
def lazy_class():
    """Two of a square's four sides and a diagonal, or three that are not a triangle."""
    rows = definition_of(Structure([[1] * 5], 2, 3)).equivalence_class.rows
    forest = Forest(np.arange(5), np.array([0, 1, 2, 3, 0]), np.array([1, 2, 3, 0, 2]))
    return canonicalize(5, rows, forest)[0]


@cache
def feasible_points(equivalence_class):
    points = np.array(list(product([False, True], repeat=equivalence_class.n_vars)))
    return points[[equivalence_class.allows(y) for y in points]]


def solved(equivalence_class, scores):
    scores = np.asarray(scores, np.float64)
    points = feasible_points(equivalence_class)
    objectives = np.where(points, scores, 0).sum(axis=1)
    second, best = np.argsort(objectives)[-2:]
    margin = objectives[best] - objectives[second]
    return Entry(scores, np.flatnonzero(points[best]), float(margin), "enumeration")


def random_entries(equivalence_class, count, seed=0):
    scores = np.random.default_rng(seed).random((count, equivalence_class.n_vars))
    return [solved(equivalence_class, row) for row in scores]


def records_of(equivalence_class, entries):
    return [encode(equivalence_class.key, entry) for entry in entries]


def store_entries(store, equivalence_class, entries):
    store.append([Addition(equivalence_class, records_of(equivalence_class, entries))])


def stored_entries(store, equivalence_class):
    return [entry for _, entry in snapshot_of(store, equivalence_class.key) or ()]


def margins_of(entries):
    """Random entries differ in their margins, which makes these a short way to compare them."""
    return [entry.margin for entry in entries]
