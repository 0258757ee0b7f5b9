"""The logistic regression that trains a classifier."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amortilp.arrays import Floats, Ints, offsets_of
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


_MIN_STEPS = 20_000
_MAX_EPOCHS = 200


def train_classifier(
    features: Features, labels: ArrayLike, n_labels: int, tuning: Tuning, seed: int
) -> Classifier:
    """Multinomial logistic regression, by AdaGrad."""
    epoch = partial(_epoch, np.asarray(labels, np.int64), np.zeros(n_labels))
    return fit(features, n_labels, features.n, epoch, tuning, seed)


def fit(
    features: Features,
    n_labels: int,
    n_steps: int,
    epoch: Callable[..., None],
    tuning: Tuning,
    seed: int,
) -> Classifier:
    """The mean of the weights after each of the later epochs.

    `epoch` gets the rows without the features that drop out, the order of its steps, the rate, the
    weights and AdaGrad's sums of squares.
    """
    vocabulary, rows = index_features(features, tuning.min_count)
    indptr, indices = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
    weights = np.zeros((len(vocabulary), n_labels), np.float32)
    squares, total = np.ones_like(weights), np.zeros_like(weights)
    random = np.random.default_rng(seed)
    epochs = max(tuning.epochs, min(_MIN_STEPS // max(n_steps, 1), _MAX_EPOCHS))
    averaged = range(epochs // 2, epochs)
    for number in range(epochs):
        kept = random.random(len(indices), np.float32) >= tuning.dropout
        order = random.permutation(n_steps)
        epoch(offsets_of(kept)[indptr], indices[kept], order, tuning.rate, weights, squares)
        if number in averaged:
            total += weights
    weights = total * np.float32((1 - tuning.dropout) / len(averaged))
    weights[np.abs(weights) < tuning.smallest] = 0
    weights[vocabulary.columns(bias()), 0] -= tuning.boost
    # Multiples of a power of two compress well, and add up without rounding.
    step = 2.0 ** (math.floor(math.log2(tuning.smallest)) - 1)
    return Classifier.pruned(vocabulary, (weights / step).round() * step + 0.0)


@kernel
def score(features: Ints, weights: NDArray[np.float32], out: Floats) -> None:
    out.fill(0)
    for feature in features:
        for label in range(len(out)):
            out[label] += weights[feature, label]


@kernel
def descend(
    features: Ints,
    slopes: Floats,
    rate: float,
    weights: NDArray[np.float32],
    squares: NDArray[np.float32],
) -> None:
    for label, slope in enumerate(slopes):
        if abs(slope) > 1e-3:  # Most labels are already ruled out, and would barely move.
            for feature in features:
                squares[feature, label] += slope * slope
                weights[feature, label] -= rate * slope / math.sqrt(squares[feature, label])


@kernel
def _epoch(
    labels: Ints,
    slopes: Floats,
    indptr: Ints,
    indices: Ints,
    order: Ints,
    rate: float,
    weights: NDArray[np.float32],
    squares: NDArray[np.float32],
) -> None:
    for choice in order:
        features = indices[indptr[choice] : indptr[choice + 1]]
        score(features, weights, slopes)
        top, total = max(slopes), 0.0
        for label in range(len(slopes)):
            slopes[label] = math.exp(slopes[label] - top)
            total += slopes[label]
        for label in range(len(slopes)):
            slopes[label] = slopes[label] / total - (label == labels[choice])
        descend(features, slopes, rate, weights, squares)
