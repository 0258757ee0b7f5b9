"""Which steps a class's next instances take, and in what order."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from amortilp.engine.context import Context
from amortilp.engine.ledger import EXPLORATION
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step

_PROOF_PREMIUM = 4
"""A step may cost this many times what the solver does, since its answers are proved."""

_LONGEST_TRIAL = 0.1
"""A trial that took longer than this was mostly compiling."""

_FIRST_TURN = 4
_TURN_SECONDS = 1e-3, 0.1
"""The least and the most time that a turn aims at. Turns grow as the prices settle."""

Steps = list[type[Step]]


class Plan(NamedTuple):
    """The steps of a turn, by stage, and how many instances to give it."""

    at_hand: Steps
    cached: Steps
    search: Steps
    dear: Steps
    leader: type[Step] | None
    """The first optional step."""
    trial: type[Step] | None
    """A step that is here only to be measured."""
    size: int = 0


class Planner:
    def __init__(self, table: Sequence[type[Step]], context: Context, plain: bool = True) -> None:
        self._table = table
        self._plain = plain
        """Whether its instances ask for one best and require nothing, as `taken_over` assumes."""
        self._context = context
        self._next_trial: dict[type[Step], float] = {}
        self._common: dict[tuple[type[Step], ...], tuple[float, Plan]] = {}

    def plan(self, prover: Prover) -> Plan:
        kept = prover.own(self._keep)
        if kept.plan is None or kept.plan.trial or prover.ledger.seconds >= kept.until:
            seconds = min(max(prover.ledger.seconds / 2, _TURN_SECONDS[0]), _TURN_SECONDS[1])
            each, plan = prover.ledger.seconds_each, self._order_for(prover, kept.steps)
            size = int(seconds / each) + 1 if each else _FIRST_TURN
            kept.plan = Plan(*plan[:-1], min(size, _FIRST_TURN) if plan.trial else size)
            kept.until = prover.ledger.seconds + seconds / 2 if each else 0.0
        if prover.taken_over and self._plain:
            step, each = prover.taken_over
            size = int(_TURN_SECONDS[1] / each) + 1
            return kept.plan._replace(at_hand=[step], size=size, trial=None)
        return kept.plan

    def note_trial(self, step: type[Step], seconds: float) -> None:
        """Put the step's next trial off until this one is a small share of the time."""
        self._next_trial[step] = self._context.now + min(seconds, _LONGEST_TRIAL) / EXPLORATION

    def _keep(self, prover: Prover) -> "_Kept":
        return _Kept(tuple([step for step in self._table if step.suits(prover)]))

    def _order_for(self, prover: Prover, steps: tuple[type[Step], ...]) -> Plan:
        """New classes all go by the same prices, so they share an order while it is fresh."""
        now, is_new = self._context.now, prover.ledger.is_new
        if is_new and steps in self._common and now < self._common[steps][0]:
            return self._common[steps][1]
        plan = self._order_afresh(prover, steps)
        if is_new and not plan.trial:
            self._common[steps] = now + min(now / 4, _TURN_SECONDS[1]), plan
        return plan

    def _order_afresh(self, prover: Prover, steps: Sequence[type[Step]]) -> Plan:
        if self._context.options.scheme != "auto":
            return _by_stage(steps, None)
        known = {step: prover.ledger.price(step.name) for step in steps if step.optional}
        price = {step: math.inf if cost is None else cost for step, cost in known.items()}
        ranked = sorted(price, key=price.__getitem__)
        limit = _PROOF_PREMIUM * (prover.ledger.price(steps[-1].name) or math.inf)
        wanted = [step for step in ranked if known[step] is None or price[step] <= limit]
        trial = self._due_for_trial(ranked, wanted, price)
        if trial is not None:
            wanted = [step for step in wanted if step is not trial]
            wanted.insert(len(wanted) if trial.least_seconds == math.inf else 0, trial)
        if wanted and wanted[0].stage == Stage.SEARCH:
            wanted = [step for step in wanted if step.stage != Stage.AT_HAND]
        fixed = [step for step in steps[:-1] if not step.optional]
        return _by_stage([*fixed, *wanted, steps[-1]], trial)

    def _due_for_trial(
        self, ranked: Steps, wanted: Steps, price: dict[type[Step], float]
    ) -> type[Step] | None:
        """A step that was left out, or that might beat the leader, if its time has come."""
        best = price[ranked[0]] if ranked else math.inf
        for step in ranked:
            might_lead = step is not ranked[0] and 2 * step.least_seconds < best < math.inf
            due = self._context.now >= self._next_trial.get(step, _first_trial(step))
            if due and (might_lead or step not in wanted):
                return step
        return None


class _Kept:
    """A class's plan, which stands until its instances have cost `until` seconds."""

    def __init__(self, steps: tuple[type[Step], ...]) -> None:
        self.steps = steps
        self.plan: Plan | None = None
        self.until = 0.0


def _first_trial(step: type[Step]) -> float:
    """When the time so far can bear a trial, and the preparing that comes with it."""
    return 0.0 if step.least_seconds == math.inf else 10 * step.least_seconds / EXPLORATION


def _by_stage(steps: Sequence[type[Step]], trial: type[Step] | None) -> Plan:
    stages: list[Steps] = [[], [], [], []]
    for step in steps:
        stages[step.stage].append(step)
    leader = next((step for stage in stages for step in stage if step.optional), None)
    return Plan(stages[0], stages[1], stages[2], stages[3], leader, trial)
