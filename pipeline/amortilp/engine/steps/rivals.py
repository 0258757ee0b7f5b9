"""Mask the other members of a required variable's group.

Steps that know nothing of requirements then mostly meet them all the same.
"""

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.requirements import mask_rivals


class MaskRivals(Step):
    """It answers only the instances whose requirements this shows to be impossible."""

    name, source, stage = "requirements", "local", Stage.AT_HAND

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return True

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        if not len(sheet.required):
            return instances
        possible, groups = np.empty(len(instances), np.bool_), self.prover.relaxation.groups
        mask_rivals(groups, instances, sheet.offsets, sheet.scores, sheet.required, possible)
        sheet.mark_infeasible(instances[~possible])
        return instances[possible]
