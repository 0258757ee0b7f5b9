"""Examples laid end to end in flat arrays, which is how the kernels read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amortilp.arrays import Flags, Floats, Ints, offsets_of
from amortilp.errors import InputError
from amortilp.learn.example import UNSCORED, Example
from amortilp.model.structure import Structure, definition_of


class Variables(NamedTuple):
    """The variables of all examples. Example `i` has those from `offsets[i]` to `offsets[i + 1]`.

    `indptr`, `indices` and `values` hold the features of all parts in CSR form. Unsigned indices
    spare the innermost loops numba's test for negative ones.
    """

    offsets: Ints
    part: Ints
    label: Ints
    gold: Flags
    loss: Floats
    forbidden: Flags
    indptr: NDArray[np.uint64]
    indices: NDArray[np.uint32]
    values: Floats


@dataclass(frozen=True)
class Dataset:
    """Features that no example has are left out: `columns` lists those that remain.

    Hashed features use few of their columns, and the learners sum over all weights many times.
    """

    variables: Variables
    structures: Sequence[Structure]
    structure_index: Ints
    columns: Ints
    n_features: int
    n_labels: int

    def __len__(self) -> int:
        return len(self.structure_index)

    def zero_weights(self) -> Floats:
        return np.zeros((len(self.columns), self.n_labels))

    def widen(self, weights: Floats) -> Floats:
        """The weights with a row for every feature, used or not."""
        wide = np.zeros((self.n_features, self.n_labels))
        wide[self.columns] = weights
        return wide

    def gold_is_feasible(self, example: int) -> bool:
        span = slice(*self.variables.offsets[example : example + 2])
        gold = self.variables.gold[span]
        definition = definition_of(self.structures[self.structure_index[example]])
        forbidden = self.variables.forbidden[span]
        return definition.equivalence_class.allows(gold) and not (gold & forbidden).any()


def pack(examples: Sequence[Example], golds: Sequence[Flags]) -> Dataset:
    """Join at least one example, each with its gold solution."""
    n_features = _shared_width(examples)
    indices = np.concatenate([example.features.indices for example in examples])
    columns, renumbered = _in_order_of_appearance(indices, n_features)
    offsets = offsets_of([len(example.part) for example in examples])
    first_part = offsets_of([example.features.shape[0] for example in examples])[:-1]
    lengths = np.concatenate([np.diff(example.features.indptr) for example in examples])
    variables = Variables(
        offsets=offsets,
        part=np.concatenate([e.part for e in examples]) + first_part.repeat(np.diff(offsets)),
        label=np.concatenate([example.label for example in examples]),
        gold=np.concatenate(golds),
        loss=np.concatenate([example.loss for example in examples]),
        forbidden=np.concatenate([example.forbidden for example in examples]),
        indptr=offsets_of(lengths).astype(np.uint64),
        indices=renumbered,
        values=np.concatenate([e.features.data for e in examples], dtype=np.float64),
    )
    place: dict[Structure, int] = {}
    index = np.array([place.setdefault(example.structure, len(place)) for example in examples])
    n_labels = int(variables.label.max(initial=UNSCORED)) + 1
    return Dataset(variables, list(place), index, columns, n_features, n_labels)


def _in_order_of_appearance(indices: Ints, n_features: int) -> tuple[Ints, NDArray[np.uint32]]:
    """The columns in use, and `indices` as places among them.

    Most features are rare, so this order puts the weights of one example side by side in memory.
    """
    first = np.full(n_features, len(indices))
    np.minimum.at(first, indices, np.arange(len(indices)))
    columns = indices[np.sort(first[first < len(indices)])].astype(np.int64)
    place = np.zeros(n_features, np.uint32)
    place[columns] = np.arange(len(columns))
    return columns, place[indices]


def _shared_width(examples: Sequence[Example]) -> int:
    n_features = int(examples[0].features.shape[1])
    for number, example in enumerate(examples):
        if example.features.shape[1] != n_features:
            raise InputError(
                f"example {number} has {example.features.shape[1]} features, but example 0 has "
                f"{n_features}; give every feature matrix the same columns"
            )
    return n_features
