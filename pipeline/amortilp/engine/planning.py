"""Which steps a class's next instances take, and in what order."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from amortilp.engine.context import Context
from amortilp.engine.ledger import EXPLORATION
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step

TRIAL_INSTANCES = 4

_PROOF_PREMIUM = 4
"""A step may cost this many times what the solver does, since its answers are proved."""

_EARLY_TRIALS, _QUICK_TRIAL = 5, 5e-3
_LONGEST_TRIAL = 0.1
"""A trial that took longer than this was mostly compiling."""

_TURN_SECONDS = 1e-3, 0.1
"""The least and the most time that a turn aims at. Turns grow as the prices settle."""

Steps = Sequence[type[Step]]


class Plan(NamedTuple):
    """The steps for the instances that a class's `first_steps` leave, by stage.

    Attributes:
        order: The optional steps among them, cheapest first.
        rivals: Steps that were left out, or that might be quicker than the first of `order`.
    """

    at_hand: Steps
    cached: Steps
    search: Steps
    dear: Steps
    order: Steps
    rivals: Steps = ()

    def is_led_by(self, step: type[Step]) -> bool:
        """Whether `step` is the first optional one that an instance meets."""
        return step.optional and step is min(self.order, key=lambda each: each.stage)


class _Kept:
    """The steps that suit a class, and its plan, which stands until it has cost `until` seconds."""

    def __init__(self, steps: Steps) -> None:
        self.first = [step for step in steps if step.stage == Stage.AT_HAND and not step.optional]
        self.later = tuple([step for step in steps if step not in self.first])
        self.plan: Plan | None = None
        self.until = 0.0


class Planner:
    def __init__(self, table: Steps, context: Context, plain: bool = True) -> None:
        self._table = table
        self._plain = plain
        """Whether its instances ask for one best and require nothing, as `taken_over` assumes."""
        self._context = context
        # A first trial waits until the time so far can bear it, with the preparing that it needs.
        self._next_trial = {
            step: 10 * step.least_seconds / EXPLORATION if step.least_seconds < math.inf else 0.0
            for step in table
        }
        self._trials: Counter[type[Step]] = Counter()
        self._common: dict[Steps, tuple[float, Plan]] = {}

    def first_steps(self, prover: Prover) -> tuple[Steps, int]:
        """The steps that every instance of the class takes, and how many to give them at once."""
        if prover.taken_over and self._plain:
            step, seconds = prover.taken_over
            return [step], int(_TURN_SECONDS[1] / seconds) + 1
        each = prover.ledger.seconds_each
        size = int(self._turn_seconds(prover) / each) + 1 if each else TRIAL_INSTANCES
        return prover.own(self._keep).first, size

    def plan(self, prover: Prover) -> Plan:
        """New classes all go by the same prices, so they share a plan while it is fresh."""
        kept, now, ledger = prover.own(self._keep), self._context.now, prover.ledger
        if ledger.is_new:
            if now >= self._common.get(kept.later, (0.0,))[0]:
                fresh_until = now + min(now / 4, _TURN_SECONDS[1])
                self._common[kept.later] = fresh_until, self._plan_afresh(prover, kept.later)
            return self._common[kept.later][1]
        if kept.plan is None or ledger.seconds >= kept.until:
            kept.plan = self._plan_afresh(prover, kept.later)
            kept.until = ledger.seconds + min(ledger.seconds / 2, _TURN_SECONDS[1])
        return kept.plan

    def due_for_trial(self, plan: Plan) -> type[Step] | None:
        for step in plan.rivals:
            if self._context.now >= self._next_trial[step]:
                return step
        return None

    def with_trial(self, prover: Prover, plan: Plan, step: type[Step]) -> Plan:
        """The plan with `step` put in to be measured: first if it might lead, and else last."""
        others = [each for each in plan.order if each is not step]
        order = [step, *others] if step.least_seconds < math.inf else [*others, step]
        return _by_stage(prover.own(self._keep).later, order)

    def note_trial(self, step: type[Step], seconds: float) -> None:
        """Put the step's next trial off until this one is a small share of the time.

        A few instances say little, so a step's first quick trials follow each other sooner.
        """
        self._trials[step] += 1
        haste = min(self._trials[step] / _EARLY_TRIALS, 1) ** 2 if seconds < _QUICK_TRIAL else 1
        pause = haste * min(seconds, _LONGEST_TRIAL) / EXPLORATION
        self._next_trial[step] = self._context.now + pause

    def _keep(self, prover: Prover) -> _Kept:
        return _Kept([step for step in self._table if step.suits(prover)])

    def _turn_seconds(self, prover: Prover) -> float:
        settled = max(prover.ledger.seconds / 2, self._context.now / 8)
        return min(max(settled, _TURN_SECONDS[0]), _TURN_SECONDS[1])

    def _plan_afresh(self, prover: Prover, steps: Steps) -> Plan:
        optional = [step for step in steps if step.optional]
        if self._context.options.scheme != "auto" or not optional:
            return _by_stage(steps, optional)
        price = {step: prover.ledger.price(step.name) or math.inf for step in optional}
        ranked = sorted(optional, key=price.__getitem__)
        limit = _PROOF_PREMIUM * (prover.ledger.price(steps[-1].name) or math.inf)
        order = [step for step in ranked if not limit < price[step] < math.inf]
        best = price[ranked[0]]
        rivals = [
            step
            for step in ranked
            if step not in order
            or (step is not ranked[0] and 2 * step.least_seconds < best < math.inf)
        ]
        return _by_stage(steps, order)._replace(rivals=rivals)


def _by_stage(steps: Steps, order: Steps) -> Plan:
    """The fixed steps with the optional ones in `order`. The last of `steps` stays last."""
    if order and order[0].stage == Stage.SEARCH:
        order = [step for step in order if step.stage != Stage.AT_HAND]
    stages: list[list[type[Step]]] = [[] for _ in Stage]
    for step in [*(step for step in steps[:-1] if not step.optional), *order, steps[-1]]:
        stages[step.stage].append(step)
    at_hand, cached, search, dear = stages
    return Plan(at_hand, cached, search, dear, order)
