"""Using learned weights."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.engine.engine import Engine
from amortilp.errors import InputError
from amortilp.learn.dataset import pack
from amortilp.learn.example import Example
from amortilp.learn.inference import Inference


def best_solutions(examples: list[Example], weights: Floats, engine: Engine) -> list[Flags]:
    """Each example's best solution. A label past the last column of `weights` scores 0."""
    if not examples:
        return []
    # Against a gold solution of all zeros, the mistakes are the selected variables.
    dataset = pack(examples, [np.zeros(len(example.part), np.bool_) for example in examples])
    if dataset.n_features != len(weights):
        raise InputError(
            f"the examples have {dataset.n_features} features, but the model has {len(weights)}"
        )
    narrow = dataset.zero_weights()
    narrow[:, : weights.shape[1]] = weights[dataset.columns, : dataset.n_labels]
    found = Inference(dataset, engine, augmented=False).of_many(narrow, 0, len(dataset))
    selected = np.concatenate([batch.wrong for batch in found])
    return np.split(selected, dataset.variables.offsets[1:-1])
