"""How a user's own model takes the place of a task's linear classifiers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import index
from typing import Any

import numpy as np

from amortilp.arrays import Floats
from amortilp.errors import InputError
from amortilp.model.named import by_name
from amortilp.text.sentence import Sentence, Span


@dataclass(frozen=True)
class Choice:
    """Something that takes one label.

    Attributes:
        kind: `argument`, whose spans are a verb and a candidate; `entity`, with one span; or
            `pair`, with two mentions in the order of the text.
        scores: The model's own score for each label.
    """

    kind: str
    sentence: Sentence
    spans: tuple[Span, ...]
    scores: Floats = field(compare=False)

    @property
    def document_id(self) -> str:
        return self.sentence.document_id


Scorer = Callable[[Sequence[Choice], Sequence[str]], Any]
"""Given choices of one kind and their labels, a matrix with a row a choice and a column a label.

It returns None to leave them to the model. It may have the attributes `kinds`, which lists those
that it is to be asked about; `mentions`, a function that proposes them; and `needs_parse`.
"""


def kinds_of(scorer: Scorer | None) -> Sequence[str] | None:
    kinds = getattr(scorer, "kinds", None)
    return [kinds] if isinstance(kinds, str) else kinds


def call_scorer(
    scorer: Scorer | None,
    kind: str,
    places: Iterable[tuple[Sentence, tuple[Span, ...]]],
    labels: Sequence[str],
    built_in: Floats,
) -> Floats | None:
    """The scorer's matrix, once it is known to have the right shape; None if it gives none."""
    kinds = kinds_of(scorer)
    if scorer is None or not len(built_in) or (kinds is not None and kind not in kinds):
        return None
    rows = zip(places, built_in.copy(), strict=True)
    returned = scorer(
        [Choice(kind, sentence, spans, row) for (sentence, spans), row in rows], labels
    )
    if returned is None:
        return None
    returned = by_name(returned, labels, "the scorer's result")
    try:
        if isinstance(returned, list):
            returned = [_in_order(row, labels) for row in returned]
        scores = np.asarray(returned, np.float64)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the scorer must return a matrix of numbers: {error!r}") from None
    if scores.shape != built_in.shape:
        raise InputError(
            f"the scorer returned the shape {scores.shape} for {len(built_in)} choices of the kind "
            f"{kind!r} and {len(labels)} labels; return a row a choice and a column a label"
        )
    return scores


def _in_order(row: Any, labels: Sequence[str]) -> Any:
    if isinstance(row, Mapping):
        return [row[label] for label in labels]
    return by_name(row, labels, "a row of the scorer's result")


def proposed_mentions(
    scorer: Scorer | None, sentences: Sequence[Sentence], found: list[list[Span]]
) -> list[list[Span]]:
    """Each sentence's mentions in order: the scorer's if it proposes any, or else those found."""
    propose = getattr(scorer, "mentions", None)
    proposed = propose(sentences, found) if propose and sentences else None
    if proposed is None:
        return found
    try:
        mentions = [
            sorted({(index(start), index(end)) for start, end in spans})
            for _, spans in zip(sentences, proposed, strict=True)
        ]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the scorer's `mentions` must return a list of (start, end) a sentence: {error}"
        ) from None
    for sentence, spans in zip(sentences, mentions, strict=True):
        edges = [0, *(edge for span in spans for edge in span), len(sentence)]
        if any(a > b for a, b in pairwise(edges)) or any(a == b for a, b in spans):
            raise InputError(
                f"the scorer proposed {spans} in a sentence of {len(sentence)} words: mentions "
                "must lie among its words, and may be neither empty nor overlapping"
            )
    return mentions


def probabilities(scores: Floats) -> Floats:
    """Each row as it is if it already holds probabilities, and otherwise its softmax."""
    with np.errstate(all="ignore"):  # A row that is not finite gets no label.
        given = (scores >= 0).all(axis=1) & (np.abs(scores.sum(axis=1) - 1) < 1e-3)
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.where(given[:, None], scores, powers / powers.sum(axis=1, keepdims=True))
