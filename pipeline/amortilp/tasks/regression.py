"""The logistic regression that trains a classifier."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from amortilp.arrays import Ints, offsets_of
from amortilp.compiled import kernel
from amortilp.tasks.hashing import Features, bias
from amortilp.tasks.linear import Classifier, index_features


@dataclass(frozen=True)
class Tuning:
    """How to train one logistic regression.

    Attributes:
        dropout: The chance that a step ignores a feature, so that rare words cannot take all the
            credit from their contexts.
        smallest: Weights below this size become 0, which keeps a model small.
        boost: Subtracted afterwards from the bias of label 0, which stands for "nothing here".
            That trades precision for recall.
    """

    epochs: int = 10
    rate: float = 0.2
    dropout: float = 0.2
    min_count: int = 2
    smallest: float = 0.05
    boost: float = 0.0


WEIGHT_STEP = 2.0**-6
"""Trained weights are multiples of this, so they compress well and add up without rounding."""

_MIN_STEPS = 20_000
_MAX_EPOCHS = 200


def train_classifier(
    features: Features, labels: ArrayLike, n_labels: int, tuning: Tuning, seed: int
) -> Classifier:
    """Multinomial logistic regression by AdaGrad."""
    vocabulary, rows = index_features(features, tuning.min_count)
    weights = _fit(rows, np.asarray(labels, np.int64), n_labels, tuning, seed)
    weights[np.abs(weights) < tuning.smallest] = 0
    weights[vocabulary.columns(bias()), 0] -= tuning.boost
    return Classifier.pruned(vocabulary, (weights / WEIGHT_STEP).round() * WEIGHT_STEP + 0.0)


def _fit(
    features: csr_array, labels: Ints, n_labels: int, tuning: Tuning, seed: int
) -> NDArray[np.float32]:
    random = np.random.default_rng(seed)
    weights = np.zeros((features.shape[1], n_labels), np.float32)
    squares = np.ones_like(weights)
    gradient = np.zeros(n_labels, np.float32)
    indptr, indices = features.indptr.astype(np.int64), features.indices.astype(np.int64)
    epochs_for_small_data = min(_MIN_STEPS // max(len(labels), 1), _MAX_EPOCHS)
    for _ in range(max(tuning.epochs, epochs_for_small_data)):
        kept = random.random(len(indices), np.float32) >= tuning.dropout
        order = random.permutation(len(labels))
        starts = offsets_of(kept)[indptr]
        _epoch(starts, indices[kept], labels, order, tuning.rate, weights, squares, gradient)
    return weights * np.float32(1 - tuning.dropout)


@kernel
def _epoch(
    indptr: Ints,
    indices: Ints,
    labels: Ints,
    order: Ints,
    rate: float,
    weights: NDArray[np.float32],
    squares: NDArray[np.float32],
    gradient: NDArray[np.float32],
) -> None:
    for choice in order:
        features = indices[indptr[choice] : indptr[choice + 1]]
        _probabilities(features, weights, gradient)
        gradient[labels[choice]] -= 1
        for label, slope in enumerate(gradient):
            if abs(slope) > 1e-3:  # Most labels are already ruled out, and would barely move.
                for feature in features:
                    squares[feature, label] += slope * slope
                    weights[feature, label] -= rate * slope / math.sqrt(squares[feature, label])


@kernel
def _probabilities(features: Ints, weights: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    out.fill(0)
    for feature in features:
        for label in range(len(out)):
            out[label] += weights[feature, label]
    top, total = max(out), 0.0
    for label in range(len(out)):
        out[label] = math.exp(out[label] - top)
        total += out[label]
    for label in range(len(out)):
        out[label] /= total
