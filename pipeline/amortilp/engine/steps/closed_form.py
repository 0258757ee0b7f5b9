"""Price the rows that local best breaks into the scores, until the groups' best is optimal."""

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.search.subgradient import prove_each, search_of

_ROUNDS, _FEWEST_ROUNDS = 200, 10
_FULL_ROUNDS_UP_TO = 300
"""In a larger class a round costs more, and a failure would cost more than a proof by cases."""


class ClosedFormDecomposition(Step):
    name, source, stage = "closed_form", "decomposed", Stage.AT_HAND
    optional, least_seconds = True, 1e-6

    def __init__(self, prover: Prover) -> None:
        super().__init__(prover)
        rounds = min(max(_ROUNDS * _FULL_ROUNDS_UP_TO // prover.size, _FEWEST_ROUNDS), _ROUNDS)
        self._search = prover.closed_form, search_of(prover.closed_form), rounds

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return super().suits(prover) and not prover.equivalence_class.has_lazy_rows

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        left = np.empty_like(instances)
        return left[: prove_each(*self._search, instances, *sheet.arrays, left)]

    def proves(self, scores: Floats, y: Flags) -> bool:
        """The same for scores that are in no batch."""
        only, offsets = np.zeros(1, np.int64), np.array([0, len(scores)])
        return prove_each(*self._search, only, offsets, scores, y, only) == 0
