"""The last step: CBC or HiGHS."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.engine.batch import UNSOLVED
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import SingleStep, Stage
from amortilp.engine.worksheet import Worksheet
from amortilp.solvers.exact import Outcome


class Solver(SingleStep):
    name, source, stage = "solver", "solver", Stage.DEAR

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return True

    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        outcome = self.solve(scores)
        sheet.trusted[instance] = True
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

    def solve(self, scores: Floats) -> Outcome:
        """Call the solver and, unless the scheme is `none`, remember and publish its answer."""
        context, solver = self.context, self.prover.solver()
        runs_before = solver.runs
        outcome = solver.solve(scores)
        if context.options.scheme != "none" and outcome.status == "infeasible":
            self.prover.fatal_masks.append((scores == -np.inf, True))
        if context.options.scheme != "none" and outcome.y is not None and not outcome.error:
            solve_again = self.prover.wants_margin(outcome.y)
            with self.prover.finding_margin("solver", paid=solve_again):
                outcome, margin = solver.with_margin(scores, outcome, solve=solve_again)
            if outcome.status == "optimal" and outcome.y is not None:
                self.prover.publish(scores, outcome.y, margin, solver.build)
        context.solves += 1
        context.counters.solver_runs += solver.runs - runs_before
        return outcome
