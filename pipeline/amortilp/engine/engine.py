"""Answers batches: the cheapest proof first, and the solver last."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.cache.shared import SharedCache
from amortilp.engine import steps
from amortilp.engine.audit import audit
from amortilp.engine.batch import APPROXIMATE, UNSOLVED, Answers, Batch
from amortilp.engine.context import Context
from amortilp.engine.counters import Counters
from amortilp.engine.decomposition import prove_by_parts
from amortilp.engine.options import Options
from amortilp.engine.prover import Prover
from amortilp.engine.provers import Provers
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.parts import Split
from amortilp.solvers.exact import Outcome

_EXCHANGE_SECONDS = 1.0
"""How often a slow batch stops to trade entries with other workers."""


class _Open(NamedTuple):
    """One structure's instances that the quick proofs left unanswered."""

    prover: Prover
    split: Split | None
    instances: Ints


class Engine:
    """The machinery behind `Amortizer` and the jobs. Not thread-safe."""

    def __init__(
        self, options: Options, cache: SharedCache, context_type: type[Context] = Context
    ) -> None:
        self.on_progress: Callable[[int], None] | None = None
        """Told how many instances of the batch are answered, after each that needed a solver."""
        self._context = context_type(options, cache)
        self._provers = Provers(self._context)
        self._audit_rng: np.random.Generator | None = None

    @property
    def epsilon(self) -> float:
        return self._context.options.epsilon

    @epsilon.setter
    def epsilon(self, epsilon: float) -> None:
        self._context.options = replace(self._context.options, epsilon=epsilon)

    def answer(self, batch: Batch) -> Answers:
        context = self._context
        context.start_clock()
        sheet = Worksheet(batch, context.options.forbid_below)
        context.lap("preparation")
        if still_open := list(self._try_quick_proofs(sheet)):
            try:
                self._answer_the_rest(sheet, still_open)
            finally:
                context.cache.flush()
                context.lap("cache_exchange")
        if context.options.audit:
            self._audit_rng = self._audit_rng or np.random.default_rng()
            audit(sheet, self._provers, context, self._audit_rng)
        answers = sheet.finish(context.counters)
        context.lap("preparation")
        return answers

    def take_counters(self) -> Counters:
        """The counters since the last call."""
        counters, self._context.counters = self._context.counters, Counters()
        return counters

    def close(self) -> None:
        self._provers.clear()
        self._context.cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _try_quick_proofs(self, sheet: Worksheet) -> Iterator[_Open]:
        """Answer what compiled code can from what this worker already holds."""
        options = self._context.options
        for definition, instances in sheet.groups:
            prover = self._provers.of(definition.equivalence_class)
            if options.scheme == "auto":
                instances = prover.prove_in_closed_form(sheet, instances)
            instances = prover.prove_until_miss(sheet, instances)
            if len(instances):
                split = prover.split(definition.canonical_relax) if options.decompose else None
                yield _Open(prover, split, instances)

    def _answer_the_rest(self, sheet: Worksheet, still_open: list[_Open]) -> None:
        self._exchange(still_open)
        exchanged = time.monotonic()
        answered = len(sheet.step) - sum(len(item.instances) for item in still_open)
        for position, (prover, split, instances) in enumerate(still_open):
            answered += len(instances)
            while len(instances := prover.prove_until_miss(sheet, instances)):
                solves = self._context.solves
                self._answer_miss(sheet, int(instances[0]), prover, split)
                instances = instances[1:]
                if self._context.solves > solves:
                    self._context.counters.solver_instances += 1
                    if self.on_progress:
                        self.on_progress(answered - len(instances))
                if time.monotonic() - exchanged > _EXCHANGE_SECONDS:
                    self._exchange(still_open[position : position + 1])
                    exchanged = time.monotonic()

    def _exchange(self, still_open: list[_Open]) -> None:
        if self._context.options.scheme == "none":
            return
        parts = [part for item in still_open if item.split for part in item.split.parts]
        of_parts = [self._provers.of(part.equivalence_class) for part in parts]
        self._provers.exchange([item.prover for item in still_open] + of_parts)

    def _answer_miss(
        self, sheet: Worksheet, instance: int, prover: Prover, split: Split | None
    ) -> None:
        """Answer one instance that no single entry proves."""
        scores, y = sheet.view(instance)
        auto = self._context.options.scheme == "auto"
        if prover.known_infeasible(scores):
            sheet.mark_infeasible(instance, steps.ENTRY)
        elif self.epsilon and (loss := prover.approximate(scores, y, self.epsilon)) < np.inf:
            sheet.step[instance], sheet.status[instance] = steps.CLOSE_ENTRY, APPROXIMATE
            sheet.loss_bound[instance] = loss
        elif auto and prover.prove_on_second_try(scores, y):
            sheet.step[instance] = steps.CLOSED_FORM
        elif auto and prover.prove_by_combination(scores, y):
            sheet.step[instance] = steps.COMBINATION
        elif split and self._prove_by_parts(prover, split, scores, y):
            sheet.step[instance] = steps.PARTS
        else:
            _record(sheet, instance, self._provers.solve(prover, scores))

    def _prove_by_parts(self, prover: Prover, split: Split, scores: Floats, y: Flags) -> bool:
        if not prover.worth_trying("parts"):
            return False
        began = time.perf_counter()
        whole = prover.equivalence_class
        proved = prove_by_parts(whole, split, scores, y, self._provers, self._context)
        self._context.lap("parts")
        prover.ledger.record("parts", time.perf_counter() - began, proved)
        return proved


def _record(sheet: Worksheet, instance: int, outcome: Outcome) -> None:
    if outcome.status == "infeasible":
        sheet.mark_infeasible(instance, steps.SOLVED)
    elif outcome.y is None:
        sheet.mark_empty(instance, UNSOLVED, outcome.error)
    else:
        sheet.view(instance)[1][:] = outcome.y
        if outcome.status == "optimal":
            sheet.step[instance] = steps.SOLVED
        else:
            sheet.status[instance], sheet.errors[instance] = UNSOLVED, str(outcome.error)
            sheet.loss_bound[instance] = outcome.bound - outcome.value
