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
    size: int
    trial: type[Step] | None = None
    """A step that is here only to be measured."""


class Planner:
    def __init__(self, table: Sequence[type[Step]], context: Context, plain: bool = True) -> None:
        self._table = table
        self._plain = plain
        """Whether its instances ask for one best and require nothing, as `taken_over` assumes."""
        self._context = context
        self._next_trial: dict[type[Step], float] = {}

    def plan(self, prover: Prover) -> Plan:
        kept = prover.own(self._keep)
        if kept.plan is None or kept.plan.trial or prover.ledger.seconds >= kept.until:
            kept.plan = self._plan_afresh(prover, kept.steps)
            kept.until = prover.ledger.seconds + _turn_seconds(prover) / 2
        if prover.taken_over and self._plain:
            step, each = prover.taken_over
            size = int(_TURN_SECONDS[1] / each) + 1
            return kept.plan._replace(at_hand=[step], size=size, trial=None)
        return kept.plan

    def note_trial(self, step: type[Step], seconds: float) -> None:
        """Put the step's next trial off until this one is a small share of the time."""
        self._next_trial[step] = self._context.now + seconds / EXPLORATION

    def _keep(self, prover: Prover) -> "_Kept":
        return _Kept([step for step in self._table if step.suits(prover)])

    def _plan_afresh(self, prover: Prover, steps: Steps) -> Plan:
        each = prover.ledger.seconds_each
        size = int(_turn_seconds(prover) / each) + 1 if each else _FIRST_TURN
        if self._context.options.scheme != "auto":
            return _by_stage(steps, None, size)
        known = {step: prover.ledger.price(step.name) for step in steps if step.optional}
        price = {step: math.inf if cost is None else cost for step, cost in known.items()}
        ranked = sorted(price, key=price.__getitem__)
        limit = _PROOF_PREMIUM * (prover.ledger.price(steps[-1].name) or math.inf)
        wanted = [step for step in ranked if known[step] is None or price[step] <= limit]
        trial = self._due_for_trial(ranked, wanted, price)
        if trial is not None:
            size = min(size, _FIRST_TURN)
            wanted = [step for step in wanted if step is not trial]
            wanted.insert(len(wanted) if trial.least_seconds == math.inf else 0, trial)
        if wanted and wanted[0].stage == Stage.SEARCH:
            wanted = [step for step in wanted if step.stage != Stage.AT_HAND]
        fixed = [step for step in steps[:-1] if not step.optional]
        return _by_stage([*fixed, *wanted, steps[-1]], trial, size)

    def _due_for_trial(
        self, ranked: Steps, wanted: Steps, price: dict[type[Step], float]
    ) -> type[Step] | None:
        """A step that was left out, or that might beat the leader, if its time has come."""
        best = price[ranked[0]] if ranked else math.inf
        for step in ranked:
            might_lead = step is not ranked[0] and 2 * step.least_seconds < best < math.inf
            due = self._context.now >= self._next_trial.get(step, 0.0)
            if due and (might_lead or step not in wanted):
                return step
        return None


class _Kept:
    """A class's plan, which stands until its instances have cost `until` seconds."""

    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.plan: Plan | None = None
        self.until = 0.0


def _turn_seconds(prover: Prover) -> float:
    return min(max(prover.ledger.seconds / 2, _TURN_SECONDS[0]), _TURN_SECONDS[1])


def _by_stage(steps: Steps, trial: type[Step] | None, size: int) -> Plan:
    stages: list[Steps] = [[], [], [], []]
    for step in steps:
        stages[step.stage].append(step)
    leader = next((step for stage in stages for step in stage if step.optional), None)
    return Plan(stages[0], stages[1], stages[2], stages[3], leader, size, trial)
