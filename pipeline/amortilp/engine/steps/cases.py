"""Proof by cases: a quick search for every instance, and a long one for those that it leaves."""

import math
import time

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import SingleStep, Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.search.branching import INFEASIBLE, SOLVED, UNDECIDED
from amortilp.search.cases import CASES, WORK_A_SECOND
from amortilp.solvers.outcome import margin_over, optimum

_DEAR_SECONDS = 3e-4
"""An answer that took this long costs several times what an entry for it does."""

_LONG_SECONDS = 2.0
_SHARE_OF_LIMIT = 0.25


class QuickCases(Step):
    name, source, stage = CASES, "cases", Stage.SEARCH
    optional, least_seconds = True, 4e-6

    def __init__(self, prover: Prover) -> None:
        super().__init__(prover)
        self._search = prover.search

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        seconds = _SHARE_OF_LIMIT * (self.context.options.time_limit or math.inf)
        verdicts, work = self._search.prove_each(instances, *sheet.arrays, seconds)
        if work.max() > _DEAR_SECONDS * WORK_A_SECOND:
            dear = (verdicts == SOLVED) & (work > _DEAR_SECONDS * WORK_A_SECOND)
            for instance, cost in zip(instances[dear].tolist(), work[dear].tolist(), strict=True):
                _offer_entry(self, *sheet.view(instance), cost / WORK_A_SECOND)
        if verdicts.max() == INFEASIBLE:
            sheet.mark_infeasible(instances[verdicts == INFEASIBLE])
        left = verdicts == UNDECIDED
        for instance, cost in zip(instances[left].tolist(), work[left].tolist(), strict=True):
            sheet.spent[instance] += cost / WORK_A_SECOND
        return instances[left]


class LongCases(SingleStep):
    name, source, stage = "long_cases", "cases", Stage.DEAR
    optional = True

    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        search, began = self.prover.search, time.monotonic()
        seconds, deadline = budget_for(self.context.options.time_limit)
        found = search.best(scores, 1, seconds, deadline)
        if not found.proved:
            sheet.spent[instance] += time.monotonic() - began
        elif len(found.solutions):
            y[:] = found.solutions[0]
            _offer_entry(self, scores, y, seconds / 100)
        else:
            sheet.mark_infeasible(instance)
            self.prover.fatal_masks.append((scores == -np.inf, False))
        return found.proved


def budget_for(limit: float | None) -> tuple[float, float | None]:
    """The seconds of work that a long search may take, and its deadline if it starts now."""
    seconds = min(_SHARE_OF_LIMIT * (limit or math.inf), _LONG_SECONDS)
    return seconds, limit and time.monotonic() + 2 * _SHARE_OF_LIMIT * limit


def _offer_entry(step: Step, scores: Floats, y: Flags, seconds: float) -> None:
    """Publish a dear answer if its solution recurs, or if a later run could meet it again."""
    prover: Prover = step.prover
    recurs = prover.wants_margin(y)
    if not (recurs or step.context.cache.outlives_run) or not prover.entries_pay():
        return
    best = optimum(scores, y, CASES, proved=True)
    rival_bound = best.bound
    with prover.finding_margin(step.name, paid=recurs):
        if recurs and (found := prover.search.best(scores, 2, 10 * seconds, known=[y])).proved:
            rivals = [rival for rival in found.solutions if (rival != y).any()]
            rival_bound = min(
                optimum(scores, rivals[0] if rivals else None, CASES).bound, best.bound
            )
    prover.publish(scores, best, margin_over(best.value, rival_bound))
