"""The L2-loss structured SVM, by dual coordinate descent with amortized inference (AI-DCD).

An epoch finds each example's most violating solution, adds those that beat their working sets,
and then raises the dual over the working sets. After the first few epochs the weights stand still
during inference, so the engine gets large batches, and an exact epoch gives the true primal
objective at no extra cost.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from amortilp.arrays import Floats, Ints
from amortilp.engine.engine import Engine
from amortilp.learn.dataset import Dataset
from amortilp.learn.dual import Dual
from amortilp.learn.history import History
from amortilp.learn.inference import Inference

ASCENT_SHARE = 0.4
"""An epoch's ascent stops at this share of the gap that its inference found."""

MAX_SWEEPS = 200

WARM_EPOCHS, WARM_BATCHES, FIRST_BATCH = 4, 8, 16
"""The first epochs move the weights after each of several batches, which grow from a small one.

A whole epoch at poor weights yields poor solutions, and instances that are slow to solve.
"""


@dataclass(frozen=True)
class _Search:
    """What inference found: the new solutions, and each example's largest known violation."""

    examples: Ints
    mistakes: Ints
    violations: Floats
    exact: bool


def train_svm(
    dataset: Dataset,
    engine: Engine,
    history: History,
    random: np.random.Generator,
    *,
    epsilons: Sequence[float],
    max_epochs: int,
    C: float,
    tol: float,
) -> Floats:
    """Train with each ε in turn, until inference with it finds a relative gap of at most `tol`.

    Approximate answers understate the gap, so the last epoch is always exact, and changes nothing.
    At least one other comes before it.
    """
    dual, inference = Dual(dataset, C), Inference(dataset, engine, augmented=True)
    levels, max_epochs = list(epsilons), max(max_epochs, 2)
    engine.epsilon = levels[0]
    for epoch in range(min(WARM_EPOCHS, max_epochs - 1)):
        updates = 0
        for first, end in _warm_batches(len(dataset), growing=epoch == 0):
            search = _search(dataset, inference, dual, first, end)
            dual.add(search.examples, search.mistakes)
            dual.ascend(0.0, 1, random)
            updates += len(search.examples)
        history.record(updates, dual_objective=dual.objective())

    while True:
        last = not levels or len(history.epochs) == max_epochs - 1
        engine.epsilon = 0.0 if last else levels[0]
        search = _search(dataset, inference, dual, 0, len(dataset))
        primal, bound = dual.primal_objective(search.violations), dual.objective()
        gap = max(primal - bound, 0.0) / primal if primal else 0.0
        done = last or (search.exact and gap <= tol)
        history.record(
            0 if done else len(search.examples),
            dual_objective=bound,
            primal_objective=primal if search.exact else None,
            duality_gap=gap if search.exact else None,
        )
        if done:
            return dual.weights
        if gap <= tol:
            levels.pop(0)
        dual.add(search.examples, search.mistakes)
        dual.ascend(ASCENT_SHARE * min(max(gap, tol) * primal, bound), MAX_SWEEPS, random)


def _warm_batches(n_examples: int, *, growing: bool) -> Iterator[tuple[int, int]]:
    full = max(math.ceil(n_examples / WARM_BATCHES), FIRST_BATCH)
    first, size = 0, FIRST_BATCH if growing else full
    while first < n_examples:
        yield first, min(first + size, n_examples)
        first, size = first + size, min(2 * size, full)


def _search(dataset: Dataset, inference: Inference, dual: Dual, first: int, end: int) -> _Search:
    offsets = dataset.variables.offsets
    violations = dual.largest_violations()
    examples, mistakes, exact = [], [], True
    for found in inference.of_many(dual.weights, first, end):
        stop = found.first + len(found.violation)
        held = violations[found.first : stop]
        inference.check(found, held)
        # The allowance keeps a held solution from coming back as new through rounding.
        new = found.violation > np.maximum(held, 0.0) * (1 + 1e-10) + 1e-12
        wrong = found.wrong & new.repeat(np.diff(offsets[found.first : stop + 1]))
        examples.append(found.first + np.flatnonzero(new))
        mistakes.append(offsets[found.first] + np.flatnonzero(wrong))
        np.maximum(held, found.violation, out=held)
        exact &= found.exact
    return _Search(np.concatenate(examples), np.concatenate(mistakes), violations, exact)
