"""How a user's own model takes the place of a task's linear classifiers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from amortilp.arrays import Floats
from amortilp.errors import InputError
from amortilp.text.sentence import Sentence, Span


@dataclass(frozen=True)
class Choice:
    """Something that takes one label.

    Attributes:
        kind: `argument`, whose spans are a verb and a candidate; `entity`, with one span; or
            `pair`, with two mentions in the order of the text.
    """

    kind: str
    sentence: Sentence
    spans: tuple[Span, ...]


Scorer = Callable[[Sequence[Choice], Sequence[str]], Any]
"""Given parts of one kind and their labels, a matrix with a row a part and a column a label."""


def call_scorer(scorer: Scorer, parts: Sequence[Choice], labels: Sequence[str]) -> Floats:
    """The scorer's matrix, once it is known to have the right shape."""
    shape = (len(parts), len(labels))
    if not parts:
        return np.zeros(shape)
    returned = scorer(parts, labels)
    try:
        scores = np.asarray(returned, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the scorer must return a matrix of numbers: {error}") from None
    if scores.shape != shape:
        raise InputError(
            f"the scorer returned the shape {scores.shape} for {len(parts)} parts of the kind "
            f"{parts[0].kind!r} and {len(labels)} labels; return a row a part and a column a label"
        )
    return scores
