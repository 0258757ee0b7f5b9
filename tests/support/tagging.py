"""A tiny tagging task for the learners' tests, small enough to enumerate."""

from functools import cache
from itertools import product

import numpy as np

import amortilp
from amortilp.model.activity import holds
from amortilp.model.structure import definition_of

N_FEATURES, N_LABELS = 5, 3


@cache
def structure(n_tokens, sense="max"):
    """Neighbours around a ring never share label 1 or 2, so odd rings have an LP gap."""
    builder = amortilp.Builder()
    tokens = [builder.labels(f"t{i}", range(N_LABELS)) for i in range(n_tokens)]
    for token, following in zip(tokens, tokens[1:] + tokens[:1], strict=True):
        for label in (1, 2):
            builder.excludes(token[label], following[label])
    return builder.build(sense)


@cache
def solutions(structure):
    rows = definition_of(structure).rows
    one_hot = np.eye(N_LABELS, dtype=bool)
    labelings = product(range(N_LABELS), repeat=structure.n_vars // N_LABELS)
    candidates = (one_hot[list(labels)].ravel() for labels in labelings)
    return np.array([y for y in candidates if holds(rows, y)])


def examples(count, seed=0, noise=1.0, sense="max"):
    """Gold solutions are the best under hidden weights, with noise on the scores."""
    hidden = np.random.default_rng(99).normal(size=(N_FEATURES, N_LABELS))
    random, made = np.random.default_rng(seed), []
    for _ in range(count):
        n_tokens = int(random.integers(2, 4))
        shape = (n_tokens, N_FEATURES)
        features = random.normal(size=shape) * (random.random(shape) < 0.7)
        scores = (features @ hidden).ravel() + noise * random.normal(size=n_tokens * N_LABELS)
        feasible = solutions(structure(n_tokens))
        gold = feasible[(feasible @ scores).argmax()]
        made.append(amortilp.Example(structure(n_tokens, sense), features, gold=gold))
    return made


def phi(example, y):
    """The joint features, computed without the library's kernels."""
    joint, features = np.zeros((N_FEATURES, N_LABELS)), example.features.toarray()
    for variable in np.flatnonzero(y & (example.label >= 0)):
        joint[:, example.label[variable]] += features[example.part[variable]]
    return joint.ravel()


def constraints(example):
    """The direction and the loss of every feasible solution."""
    allowed = [y for y in solutions(example.structure) if not (y & example.forbidden).any()]
    directions = [phi(example, example.gold) - phi(example, y) for y in allowed]
    return np.array(directions), np.array([example.loss @ (y != example.gold) for y in allowed])


def primal_objective(examples, weights, C):
    w = weights.ravel()
    slacks = [max((loss - d @ w).max(), 0) for d, loss in map(constraints, examples)]
    return w @ w / 2 + C * np.square(slacks).sum()
