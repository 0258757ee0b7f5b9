"""Proof by cases of the k best, in the box where the required variables are 1."""

import time

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.prover import Prover
from amortilp.engine.rankings import Gathering
from amortilp.engine.steps.cases import budget_for
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet


class RankingCases(Step):
    name, source, stage = "ranking_cases", "cases", Stage.SEARCH
    optional, least_seconds = True, 1e-4

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return True

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        search, found, left = self.prover.search, Gathering(), []
        for instance in instances.tolist():
            scores, required = sheet.view(instance)[0], sheet.required_of(instance)
            began, budget = time.monotonic(), budget_for(self.context.options.time_limit)
            proved, solutions = search.best(scores, sheet.k, *budget, required=required)
            if proved:
                found.add(instance, solutions)
            else:
                sheet.spent[instance] += time.monotonic() - began
                left.append(instance)
        sheet.record(found.finish())
        return np.array(left, np.int64)
