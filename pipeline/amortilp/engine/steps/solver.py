"""The last step: CBC or HiGHS."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.engine.batch import UNSOLVED
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import SingleStep, Stage
from amortilp.engine.worksheet import Worksheet
from amortilp.solvers.outcome import Outcome


class Solver(SingleStep):
    name, source, stage = "solver", "solver", Stage.DEAR

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return True

    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        outcome = self.solve(scores, sheet.spent[instance])
        sheet.trusted[instance] = not outcome.proved
        if outcome.status == "infeasible":
            sheet.mark_infeasible(instance)
        elif outcome.y is None:
            sheet.mark_empty(instance, UNSOLVED, outcome.error)
        else:
            y[:] = outcome.y
            if outcome.status == "unsolved":
                sheet.status[instance], sheet.errors[instance] = UNSOLVED, str(outcome.error)
                sheet.loss_bound[instance] = outcome.bound - outcome.value
        return True

    def solve(self, scores: Floats, spent: float = 0.0) -> Outcome:
        """Call the solver and, unless the scheme is `none`, remember and publish its answer."""
        context, solver = self.context, self.prover.solver()
        runs_before = solver.runs
        outcome = solver.solve(scores, spent)
        if context.options.scheme != "none" and outcome.status == "infeasible":
            self.prover.fatal_masks.append((scores == -np.inf, not outcome.proved))
        if context.options.scheme != "none" and outcome.status == "optimal":
            assert outcome.y is not None
            solve_again = self.prover.wants_margin(outcome.y)
            with self.prover.finding_margin(self.name, paid=solve_again):
                weighed, margin = solver.with_margin(scores, outcome, solve=solve_again)
            if weighed.status == "optimal":
                self.prover.publish(scores, weighed, margin)
            outcome = outcome if weighed.y is outcome.y else weighed
        context.solves += 1
        context.counters.solver_runs += solver.runs - runs_before
        return outcome
