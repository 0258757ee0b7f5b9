"""Linear classifiers over named features, and the logistic regression that trains them."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count, repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from amortilp.arrays import Floats, Ints, offsets_of
from amortilp.compiled import kernel
from amortilp.tasks.store import pack, unpack

Features = Sequence[str]
"""The names of the features that one part has. Each has the value 1."""

BIAS = "bias"
"""The feature that every part has."""


class Vocabulary:
    """The features that have weights, each with its column."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._columns = {name: column for column, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, parts: Iterable[Features]) -> csr_array:
        """A row a part. Features outside the vocabulary are left out."""
        found, lengths = array("i"), []
        for features in parts:
            found.extend(map(self._columns.get, features, repeat(-1)))  # type: ignore[arg-type]
            lengths.append(len(features))
        return _matrix(np.asarray(found), lengths, len(self))


def index_features(parts: Iterable[Features], min_count: int = 2) -> tuple[Vocabulary, csr_array]:
    """The vocabulary of `BIAS` and the features that occur often enough, and the encoded parts."""
    numbers: dict[str, int] = defaultdict(count(1).__next__, {BIAS: 0})
    found, lengths = array("i"), []
    for features in parts:
        found.extend(map(numbers.__getitem__, features))
        lengths.append(len(features))
    frequent = np.bincount(found, minlength=len(numbers))[1:] >= min_count
    # Sorted names compress well.
    vocabulary = Vocabulary([BIAS, *sorted(compress(list(numbers)[1:], frequent))])
    columns = np.full(len(numbers), -1, np.int32)
    columns[[numbers[name] for name in vocabulary.names]] = np.arange(len(vocabulary))
    return vocabulary, _matrix(columns[np.asarray(found)], lengths, len(vocabulary))


def _matrix(columns: NDArray[np.int32], lengths: Sequence[int], width: int) -> csr_array:
    """Rows of ones from their columns, laid end to end, with −1 for a feature that has none."""
    known = columns >= 0
    indptr = offsets_of(known)[offsets_of(lengths)]
    ones = np.ones(indptr[-1], np.float32)
    return csr_array((ones, columns[known], indptr), (len(lengths), width))


@dataclass(frozen=True, eq=False)
class Classifier:
    """`weights` has a row a feature and a column a label."""

    vocabulary: Vocabulary
    weights: NDArray[np.float32]

    @classmethod
    def pruned(cls, vocabulary: Vocabulary, weights: ArrayLike) -> "Classifier":
        """A classifier without the features whose weights are all 0."""
        matrix = np.asarray(weights, np.float32)
        used = np.flatnonzero(matrix) // matrix.shape[1]
        kept = np.bincount(used, minlength=len(matrix)) > 0
        return cls(Vocabulary(compress(vocabulary.names, kept)), matrix[kept])

    def scores(self, parts: Iterable[Features]) -> Floats:
        return (self.vocabulary.encode(parts) @ self.weights).astype(np.float64)

    def to_arrays(self, name: str) -> dict[str, Any]:
        """What a model folder stores: the features as JSON text, and the weights."""
        return {f"{name}.features": pack(self.vocabulary.names), f"{name}.weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], name: str, n_labels: int) -> "Classifier":
        vocabulary = Vocabulary(unpack(arrays[f"{name}.features"]))
        weights = arrays[f"{name}.weights"].astype(np.float32, copy=False)
        if weights.shape != (len(vocabulary), n_labels) or not np.isfinite(weights).all():
            raise ValueError(f"the {name} weights do not fit the features and labels")
        return cls(vocabulary, weights)


def log_probabilities(scores: Floats) -> Floats:
    """The logarithm of each row's softmax."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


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
    parts: Iterable[Features], labels: ArrayLike, n_labels: int, tuning: Tuning, seed: int
) -> Classifier:
    """Multinomial logistic regression by AdaGrad."""
    vocabulary, features = index_features(parts, tuning.min_count)
    weights = _fit(features, np.asarray(labels, np.int64), n_labels, tuning, seed)
    weights[np.abs(weights) < tuning.smallest] = 0
    weights[0, 0] -= tuning.boost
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
    for part in order:
        features = indices[indptr[part] : indptr[part + 1]]
        _probabilities(features, weights, gradient)
        gradient[labels[part]] -= 1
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
