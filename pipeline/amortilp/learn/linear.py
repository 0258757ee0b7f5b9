"""The linear model: scores from weights, and steps of the weights.

A solution is written as its mistakes, the variables in which it differs from the gold one. Its
direction is `φ(gold) − φ(solution)`: the features of each variable that it misses, less those of
each that it wrongly selects, under their labels.
"""

from amortilp.arrays import Floats, Ints
from amortilp.compiled import kernel, unsigned
from amortilp.learn.dataset import Variables


@kernel
def score_of(variables: Variables, weights: Floats, v: int) -> float:
    label, part = variables.label[v], variables.part[v]
    total = 0.0
    if label >= 0:
        for term in range(variables.indptr[part], variables.indptr[part + 1]):
            total += variables.values[term] * weights[variables.indices[term], unsigned(label)]
    return total


@kernel
def write_scores(
    variables: Variables, weights: Floats, first: int, augmented: bool, scores: Floats
) -> None:
    """Score the variables from `first` on.

    Hamming loss is linear in a solution, up to a constant, so `augmented` scores fold it in: a
    variable gains its loss if it is not gold and loses it if it is.
    """
    start, last = first, first + len(scores)
    while start < last:
        end = _end_of_run(variables, start, last)
        _score_run(variables, weights, start, scores[start - first : end - first])
        start = end
    if augmented:
        for v in range(first, last):
            scores[v - first] += -variables.loss[v] if variables.gold[v] else variables.loss[v]


@kernel
def _end_of_run(variables: Variables, start: int, last: int) -> int:
    """A run is variables of one part with successive labels, whose weights lie side by side."""
    part, label = variables.part[start], variables.label[start]
    for v in range(start + 1, last):
        if label < 0 or variables.part[v] != part or variables.label[v] != label + v - start:
            return v
    return last


@kernel
def _score_run(variables: Variables, weights: Floats, start: int, scores: Floats) -> None:
    label, part = variables.label[start], variables.part[start]
    scores[:] = 0.0
    if label >= 0:
        for term in range(variables.indptr[part], variables.indptr[part + 1]):
            value, feature = variables.values[term], variables.indices[term]
            for place in range(unsigned(len(scores))):
                scores[place] += value * weights[feature, unsigned(label) + place]


@kernel
def signed_score(variables: Variables, weights: Floats, v: int) -> float:
    """What a mistake on `v` adds to `weights · direction`."""
    score = score_of(variables, weights, v)
    return score if variables.gold[v] else -score


@kernel
def add_signed(variables: Variables, weights: Floats, v: int, size: float) -> None:
    """Add `size` times what a mistake on `v` adds to a direction."""
    label, part = variables.label[v], variables.part[v]
    if label >= 0:
        signed = size if variables.gold[v] else -size
        for term in range(variables.indptr[part], variables.indptr[part + 1]):
            weights[variables.indices[term], unsigned(label)] += signed * variables.values[term]


@kernel
def clear(variables: Variables, weights: Floats, v: int) -> None:
    """Zero the weights that score `v`."""
    label, part = variables.label[v], variables.part[v]
    if label >= 0:
        for term in range(variables.indptr[part], variables.indptr[part + 1]):
            weights[variables.indices[term], unsigned(label)] = 0.0


@kernel
def step(variables: Variables, weights: Floats, mistakes: Ints, size: float) -> None:
    """`weights += size · direction`."""
    for v in mistakes:
        add_signed(variables, weights, v, size)
