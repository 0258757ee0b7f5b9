"""Multi-label data, whatever file it came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from amortilp.arrays import Flags, Ints
from amortilp.errors import InputError
from amortilp.learn.example import MAX_FEATURE

MAX_LABELS = 5_000
"""A model has a weight for each two labels."""

MAX_CELLS = 100_000_000
"""Of any matrix that is held dense: rows by labels, and features by labels."""


@dataclass(frozen=True)
class Table:
    """A row an input. `declared` says that the file lists its features, as ARFF does."""

    features: csr_array
    labels: Flags
    feature_names: tuple[str, ...]
    label_names: tuple[str, ...]
    declared: bool

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> "Table":
        return replace(self, features=self.features[rows], labels=self.labels[rows])

    def features_named(self, names: Sequence[str]) -> csr_array:
        """These features in this order, with zeros for those that the table lacks."""
        own, wanted = _matches(self.feature_names, names)
        shape = (len(self.feature_names), len(names))
        return self.features @ csr_array((np.ones(len(own)), (own, wanted)), shape)

    def labels_named(self, names: Sequence[str]) -> Flags:
        """Likewise for labels."""
        own, wanted = _matches(self.label_names, names)
        labels = np.zeros((len(self), len(names)), np.bool_)
        labels[:, wanted] = self.labels[:, own]
        return labels


def check_size(path: str, n_rows: int, n_features: int, n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise InputError(
            f"{path} has {n_labels:,} labels, and the limit is {MAX_LABELS:,}; keep the commonest"
        )
    if max(n_rows, n_features) * n_labels > MAX_CELLS:
        raise InputError(
            f"{path} has {n_rows:,} rows, {n_features:,} features and {n_labels:,} labels, but "
            f"labels times rows or features may be at most {MAX_CELLS:,}; keep fewer labels"
        )


def feature_value(text: str) -> float:
    """A feature as a file spells it. The ValueError's message says what is wrong."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_FEATURE:
        raise ValueError(f"{text[:40]!r} is not a finite number; write features like 0.25 or 1e-3")
    return value


def _matches(own: Sequence[str], wanted: Sequence[str]) -> tuple[Ints, Ints]:
    """The places, in each list, of the names that are in both."""
    place = {name: column for column, name in enumerate(wanted)}
    pairs = [(column, place[name]) for column, name in enumerate(own) if name in place]
    first, second = np.array(pairs, np.int64).reshape(-1, 2).T
    return first, second
