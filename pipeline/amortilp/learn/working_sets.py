"""For each example, the few solutions that the structured SVM holds a dual variable for."""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Flags, Floats, Ints, offsets_of, take_runs
from amortilp.compiled import kernel
from amortilp.learn.dataset import Variables
from amortilp.learn.linear import add_signed, clear, signed_score


class WorkingSets(NamedTuple):
    """Example `i` holds the solutions from `starts[i]` to `starts[i + 1]`.

    Attributes:
        example, loss, alpha: For each solution, its example, its loss and its dual variable.
        idle: For each solution, for how many rounds of inference its α has been 0.
        offsets, mistakes: Solution `j` makes `mistakes[offsets[j]:offsets[j + 1]]`.
        gram_offsets, gram: Likewise, the products of its direction with each of its set's.
        support_offsets, support: For each example, the variables that any solution gets wrong.
    """

    starts: Ints
    example: Ints
    loss: Floats
    alpha: Floats
    idle: Ints
    offsets: Ints
    mistakes: Ints
    gram_offsets: Ints
    gram: Floats
    support_offsets: Ints
    support: Ints


def empty_sets(n_examples: int) -> WorkingSets:
    starts, one = np.zeros(n_examples + 1, np.int64), np.zeros(1, np.int64)
    ints, floats = np.zeros(0, np.int64), np.zeros(0)
    return WorkingSets(starts, ints, floats, floats, ints, one, ints, one, floats, starts, ints)


def renewed(
    sets: WorkingSets,
    variables: Variables,
    kept: Flags,
    examples: Ints,
    mistakes: Ints,
    zeros: Floats,
) -> WorkingSets:
    """The solutions that are `kept`, and a new one for each of `examples`.

    The new solutions' `mistakes` are joined in ascending order. `zeros` has the weights' shape.
    """
    n_old, n_new = len(kept), len(examples)
    new_offsets = np.append(np.searchsorted(mistakes, variables.offsets[examples]), len(mistakes))
    example = np.append(sets.example, examples)
    order = np.flatnonzero(np.append(kept, np.ones(n_new, np.bool_)))
    order = order[np.argsort(example[order], kind="stable")]
    example, is_new = example[order], order >= n_old

    joined = np.append(sets.offsets[:-1], sets.offsets[-1] + new_offsets)
    offsets, places = take_runs(joined, order)
    mistakes = np.append(sets.mistakes, mistakes)[places]
    wrong = np.zeros(len(variables.gold), np.bool_)
    wrong[mistakes] = True
    support = np.flatnonzero(wrong)

    starts = np.searchsorted(example, np.arange(len(variables.offsets)))
    gram_offsets, known = _gram_cells(starts, example, ~is_new)
    gram = np.empty(len(known))
    gram[known] = sets.gram[_gram_cells(sets.starts, sets.example, kept)[1]]

    loss = np.append(sets.loss, np.zeros(n_new))[order]
    alpha = np.append(sets.alpha, np.zeros(n_new))[order]
    idle = np.append(sets.idle, np.zeros(n_new, np.int64))[order]
    support_offsets = np.searchsorted(support, variables.offsets)
    solutions = starts, example, loss, alpha, idle, offsets, mistakes
    sets = WorkingSets(*solutions, gram_offsets, gram, support_offsets, support)
    _measure(variables, sets, np.flatnonzero(is_new), zeros, np.empty(len(wrong)))
    return sets


def _gram_cells(starts: Ints, example: Ints, flags: Flags) -> tuple[Ints, Flags]:
    """Where each solution's products start, and whether both solutions of each are flagged."""
    _, other = take_runs(starts, example)
    sizes = np.diff(starts)[example]
    return offsets_of(sizes), flags.repeat(sizes) & flags[other]


@kernel
def score_support(
    variables: Variables, sets: WorkingSets, example: int, weights: Floats, signed: Floats
) -> None:
    """Prepare `signed` for `along`. The solutions share most mistakes, so each is scored once."""
    for v in sets.support[sets.support_offsets[example] : sets.support_offsets[example + 1]]:
        signed[v] = signed_score(variables, weights, v)


@kernel
def along(sets: WorkingSets, j: int, signed: Floats) -> float:
    """The product of solution `j`'s direction with the weights that `signed` was scored by."""
    total = 0.0
    for v in sets.mistakes[sets.offsets[j] : sets.offsets[j + 1]]:
        total += signed[v]
    return total


@kernel
def _measure(
    variables: Variables, sets: WorkingSets, new: Ints, zeros: Floats, signed: Floats
) -> None:
    """Fill in the loss and the products of each new solution."""
    for j in new:
        example = sets.example[j]
        first, mistakes = sets.starts[example], sets.mistakes[sets.offsets[j] : sets.offsets[j + 1]]
        for v in mistakes:
            sets.loss[j] += variables.loss[v]
            add_signed(variables, zeros, v, 1.0)
        score_support(variables, sets, example, zeros, signed)
        for other in range(first, sets.starts[example + 1]):
            product = along(sets, other, signed)
            sets.gram[sets.gram_offsets[j] + other - first] = product
            sets.gram[sets.gram_offsets[other] + j - first] = product
        for v in mistakes:
            clear(variables, zeros, v)
