"""Take the best member of each group, and see whether that is feasible."""

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.closed_form import prove_each_local_best


class LocalBest(Step):
    name, source, stage = "local_best", "local", Stage.AT_HAND

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return super().suits(prover) and not prover.equivalence_class.has_lazy_rows

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        left = np.empty_like(instances)
        return left[
            : prove_each_local_best(self.prover.closed_form, instances, *sheet.arrays, left)
        ]
