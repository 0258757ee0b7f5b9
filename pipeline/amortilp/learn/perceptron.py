"""The averaged structured perceptron (Collins, 2002), with amortized inference."""

from collections.abc import Sequence

import numpy as np

from amortilp.arrays import Floats
from amortilp.engine.engine import Engine
from amortilp.learn.dataset import Dataset
from amortilp.learn.history import History
from amortilp.learn.inference import Inference
from amortilp.learn.linear import step


def train_perceptron(
    dataset: Dataset,
    engine: Engine,
    history: History,
    random: np.random.Generator,
    *,
    epsilons: Sequence[float],
    max_epochs: int,
) -> Floats:
    """The mean of the weights over all visits. The epochs are spread evenly over `epsilons`.

    Each visit sees the update of the one before, so the engine gets one instance at a time. A
    solution that scores below the gold one, because it is approximate or the gold one is
    infeasible, is no evidence against the weights and makes no update.
    """
    variables, inference = dataset.variables, Inference(dataset, engine, augmented=False)
    # The mean is `weights − late / visits`, where `late` sums each update times the visits that
    # came before it. That spares a sum over all weights at every visit.
    weights, late, visits = dataset.zero_weights(), dataset.zero_weights(), 0
    for epsilon in _spread(epsilons, max_epochs):
        engine.epsilon, updates = epsilon, 0
        for example in random.permutation(len(dataset)).tolist():
            found = inference.of_range(weights, example, example + 1)
            if found.violation[0] >= 0:
                mistakes = variables.offsets[example] + np.flatnonzero(found.wrong)
                if variables.loss[mistakes].any():
                    step(variables, weights, mistakes, 1.0)
                    step(variables, late, mistakes, float(visits))
                    updates += 1
            else:
                inference.check(found)
            visits += 1
        history.record(updates)
    return weights - late / visits


def _spread(epsilons: Sequence[float], n_epochs: int) -> list[float]:
    """An ε for each epoch, in order and ending with the last, however few the epochs."""
    return [epsilons[(len(epsilons) * (epoch + 1) - 1) // n_epochs] for epoch in range(n_epochs)]
