"""With `epsilon` above 0, reuse a cached solution that is nearly optimal."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.engine.batch import APPROXIMATE
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import SingleStep, Stage
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.approximation import find_close


class CloseEntry(SingleStep):
    name, source, stage, timed_as = "close_entry", "cache", Stage.DEAR, "cache_lookup"

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return prover.context.options.scheme != "none"

    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        index, epsilon = self.prover.index, self.context.options.epsilon
        if not (index and epsilon):
            return False
        loss = find_close(self.prover.relaxation.groups, index.entries, epsilon, scores, y)
        if loss < np.inf:
            sheet.status[instance], sheet.loss_bound[instance] = APPROXIMATE, loss
        return loss < np.inf
