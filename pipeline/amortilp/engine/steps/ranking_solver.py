"""The last step for requirements and the k best: the solver, once for each solution."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.engine.batch import UNSOLVED
from amortilp.engine.prover import Prover
from amortilp.engine.rankings import Gathering
from amortilp.engine.steps.step import SingleStep, Stage
from amortilp.engine.worksheet import Worksheet


class RankingSolver(SingleStep):
    """It remembers and publishes nothing, since what it finds holds only under the requirements."""

    name, source, stage = "solver", "solver", Stage.DEAR

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return True

    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        solver = self.prover.solver()
        runs_before = solver.runs
        outcomes = solver.rank(scores, sheet.k, sheet.required_of(instance), sheet.spent[instance])
        self.context.solves += 1
        self.context.counters.solver_runs += solver.runs - runs_before
        sheet.trusted[instance] = not all(outcome.proved for outcome in outcomes)
        first, last = outcomes[0], outcomes[-1]
        if first.y is None and first.status == "unsolved":
            sheet.mark_empty(instance, UNSOLVED, first.error)
            return True
        solutions = [each.y for each in outcomes if each.status == "optimal" or each is first]
        matrix = np.array([y for y in solutions if y is not None], np.bool_)
        sheet.record(Gathering().add(instance, matrix.reshape(len(matrix), len(y))).finish())
        if last.status == "unsolved":
            found = "" if last is first else f", after the best {len(matrix)} of {sheet.k}"
            sheet.status[instance], sheet.errors[instance] = UNSOLVED, f"{last.error}{found}"
            sheet.loss_bound[instance] = first.bound - first.value
        return True
