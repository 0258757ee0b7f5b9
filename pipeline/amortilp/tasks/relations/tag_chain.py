"""The sequences of tags that spell out names, as a conditional random field.

A word is outside any name, or the only, first, inner or last word of a name of some type. Only
consistent sequences count, and each is as likely as the exponential of its words' summed scores.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from amortilp.arrays import Floats, Ints
from amortilp.compiled import allocating_kernel
from amortilp.tasks.hashing import Features
from amortilp.tasks.linear import Classifier
from amortilp.tasks.regression import Tuning, descend, fit, score

OUTSIDE = 0
ONLY, FIRST, INNER, LAST = range(1, 5)
"""The tags of the first entity type. Each later type adds `PLACES`."""
PLACES = 4


def train_tagger(
    features: Features, tags: Ints, offsets: Ints, n_tags: int, tuning: Tuning, seed: int
) -> Classifier:
    """By AdaGrad, a sentence at a time. `offsets` says where each starts among the words."""
    return fit(features, n_tags, len(offsets) - 1, partial(_epoch, tags, offsets), tuning, seed)


@allocating_kernel
def tag_probabilities(scores: Floats, offsets: Ints) -> Floats:
    """Each tag's probability for each word, over all the sequences of its sentence."""
    chances = scores.copy()
    for sentence in range(len(offsets) - 1):
        _to_probabilities(chances[offsets[sentence] : offsets[sentence + 1]])
    return chances


@allocating_kernel
def _epoch(
    tags: Ints,
    offsets: Ints,
    indptr: Ints,
    indices: Ints,
    order: Ints,
    rate: float,
    weights: NDArray[np.float32],
    squares: NDArray[np.float32],
) -> None:
    for sentence in order:
        words = range(offsets[sentence], offsets[sentence + 1])
        slopes = np.zeros((len(words), weights.shape[1]))
        for row, word in enumerate(words):
            score(indices[indptr[word] : indptr[word + 1]], weights, slopes[row])
        _to_probabilities(slopes)
        for row, word in enumerate(words):
            slopes[row, tags[word]] -= 1
            descend(indices[indptr[word] : indptr[word + 1]], slopes[row], rate, weights, squares)


@allocating_kernel
def _to_probabilities(scores: Floats) -> None:
    """The forward-backward algorithm, in place."""
    n_words, n_tags = scores.shape
    forward, backward = np.zeros((n_words + 1, n_tags)), np.zeros(n_tags)
    forward[0, OUTSIDE] = 1.0
    for word in range(n_words):
        row, before, after = scores[word], forward[word], forward[word + 1]
        top, closed = row.max(), before[OUTSIDE]
        for tag in range(n_tags):
            row[tag] = math.exp(max(row[tag] - top, -100.0))
        for base in range(0, n_tags - 1, PLACES):
            closed += before[base + ONLY] + before[base + LAST]
        for tag in range(n_tags):
            after[tag] = closed * row[tag]
        for base in range(0, n_tags - 1, PLACES):
            for tag in (base + INNER, base + LAST):
                after[tag] = (before[base + FIRST] + before[base + INNER]) * row[tag]
        _normalise(after)
    closed, ahead = 1.0, np.zeros(n_tags)
    for word in range(n_words - 1, -1, -1):
        backward[:] = closed
        for base in range(0, n_tags - 1, PLACES):
            backward[base + FIRST] = backward[base + INNER] = (
                ahead[base + INNER] + ahead[base + LAST]
            )
        for tag in range(n_tags):
            ahead[tag] = scores[word, tag] * backward[tag]
            scores[word, tag] = forward[word + 1, tag] * backward[tag]
        _normalise(ahead)
        _normalise(scores[word])
        closed = ahead[OUTSIDE]
        for base in range(0, n_tags - 1, PLACES):
            closed += ahead[base + ONLY] + ahead[base + FIRST]


@allocating_kernel
def _normalise(values: Floats) -> None:
    total = values.sum()
    for i in range(len(values)):
        values[i] /= total
