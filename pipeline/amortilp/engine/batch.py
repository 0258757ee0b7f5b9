"""Instances and their answers, a batch at a time, laid out as Arrow lays out lists."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from amortilp.arrays import Codes, Floats, Ints
from amortilp.model.structure import Structure

STATUSES = ("optimal", "approximate", "infeasible", "unsolved", "invalid")
OPTIMAL, APPROXIMATE, INFEASIBLE, UNSOLVED, INVALID = range(5)

SOURCES = ("local", "decomposed", "cache", "solver")
NO_SOURCE, LOCAL, DECOMPOSED, CACHE, SOLVER = range(-1, 4)


@dataclass(frozen=True)
class Batch:
    """Row `i` has `structures[structure_index[i]]` and `scores[offsets[i]:offsets[i + 1]]`.

    Scores are as the user gave them, unchecked and in the structure's own sense. They are never
    written to. A row in `errors` is answered `invalid` with that reason; its index is not read.
    """

    structures: Sequence[Structure]
    structure_index: Ints
    offsets: Ints
    scores: Floats
    errors: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.structure_index)


@dataclass(frozen=True)
class Answers:
    """The output's columns for one batch.

    `status` and `source` index `STATUSES` and `SOURCES`. NaN stands for null, and a row has a
    solution, `selected[offsets[i]:offsets[i + 1]]`, exactly when it has an objective.
    """

    status: Codes
    source: Codes
    objective: Floats
    loss_bound: Floats
    offsets: Ints
    selected: Ints
    errors: dict[int, str]

    def __len__(self) -> int:
        return len(self.status)
