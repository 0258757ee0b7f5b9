"""The L2-loss structured SVM, by dual coordinate descent with amortized inference (AI-DCD).

An epoch finds each example's most violating solution, adds those that beat their working sets,
and then raises the dual over the working sets. The weights stand still during inference, so the
engine gets large batches, and an exact epoch gives the true primal objective at no extra cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from amortilp.arrays import Floats, Ints
from amortilp.engine.engine import Engine
from amortilp.learn.dataset import Dataset
from amortilp.learn.dual import Dual
from amortilp.learn.history import History
from amortilp.learn.inference import Inference

ASCENT_SHARE = 0.1
"""An epoch's ascent stops at this share of the gap that its inference found."""


@dataclass(frozen=True)
class _Search:
    """What an epoch's inference found: the new solutions, and each example's largest violation."""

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
    """
    dual, inference = Dual(dataset, C), Inference(dataset, engine, augmented=True)
    levels = list(epsilons)
    for epochs_left in reversed(range(max_epochs)):
        last = not levels or not epochs_left
        engine.epsilon = 0.0 if last else levels[0]
        search = _search(dataset, inference, dual)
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
            break
        if gap <= tol:
            levels.pop(0)
        dual.add(search.examples, search.mistakes)
        dual.ascend(ASCENT_SHARE * min(max(gap, tol) * primal, bound or np.inf), random)
    return dual.weights


def _search(dataset: Dataset, inference: Inference, dual: Dual) -> _Search:
    offsets = dataset.variables.offsets
    violations = dual.largest_violations()
    examples, mistakes, exact = [], [], True
    for found in inference.of_all(dual.weights):
        end = found.first + len(found.violation)
        held = violations[found.first : end]
        inference.check(found, held)
        # The allowance keeps a held solution from coming back as new through rounding.
        new = found.violation > np.maximum(held, 0.0) * (1 + 1e-10) + 1e-12
        wrong = found.wrong & new.repeat(np.diff(offsets[found.first : end + 1]))
        examples.append(found.first + np.flatnonzero(new))
        mistakes.append(offsets[found.first] + np.flatnonzero(wrong))
        np.maximum(held, found.violation, out=held)
        exact &= found.exact
    return _Search(np.concatenate(examples), np.concatenate(mistakes), violations, exact)
