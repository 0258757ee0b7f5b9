"""Answer from the class's diagram, once it has one. Compiling it has to pay."""

import logging

import numpy as np

from amortilp.arrays import Flags, Ints
from amortilp.engine.compiling import DiagramSource
from amortilp.engine.prover import Prover
from amortilp.engine.steps.listing import Listing
from amortilp.engine.steps.local_best import LocalBest
from amortilp.engine.steps.rivals import MaskRivals
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.diagram import MAX_VARIABLES, Diagram
from amortilp.proofs.diagram_paths import can_overflow, choose_best
from amortilp.proofs.feasibility import all_hold

_LEAST_INSTANCES = 3
_EARLIER_STEPS = LocalBest.name, MaskRivals.name, Listing.name
_GROWTH = 1.5
_MOSTLY = 0.5
"""Where local best leaves more than this share of the instances, it is no longer tried."""

# Rough costs, in seconds for each variable, row and term of a class, or for each node.
_GUESS_A_UNIT, _GUESS_A_VARIABLE = 1e-8, 4e-7
"""What an instance is taken to cost in the later steps, until some have been timed."""
_GUESS_A_RUNNER_UP = 5
"""Each further solution is taken to cost so many times the best one."""
_GUESS_WEIGHT = 48
"""The guess counts as so many timed instances."""
_CHECK_A_UNIT = 2e-9
_PASS_A_NODE = 1e-9
_OVERHEAD_SECONDS = 4e-5
_LEAST_STAKE_BEHIND_LOCAL_BEST = 0.05
"""A smaller stake may be one pause of the process, and loading the compiler costs as much."""

log = logging.getLogger("amortilp")


class DiagramPass(Step):
    name, source, stage = "diagram", "diagram", Stage.AT_HAND

    def __init__(self, prover: Prover) -> None:
        super().__init__(prover)
        self._source = DiagramSource(prover)
        self._reached = 0
        self._next_look: tuple[float, float] = _LEAST_INSTANCES, _LEAST_INSTANCES
        """How many instances must have reached it, or be in sight, before it reckons again."""
        self._in_use = False

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        n_vars, is_lazy = prover.equivalence_class.n_vars, prover.equivalence_class.has_lazy_rows
        return super().suits(prover) and not is_lazy and 0 < n_vars <= MAX_VARIABLES

    @property
    def nbytes(self) -> int:
        return self._source.diagram.nbytes if self._source.diagram else 0

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        self.context.past_local_best += len(instances)
        self._in_use = self._in_use or self._pays(len(instances))
        if not self._in_use or (diagram := self._source.diagram) is None:
            return instances
        return self._answer_from(diagram, sheet, instances)

    def diagram_for(self, n_instances: int, extra_seconds: float, k: int) -> Diagram | None:
        """The diagram for a use that costs an instance this much more than a pass, if that pays."""
        self.context.past_local_best += n_instances
        return self._source.diagram if self._pays(n_instances, extra_seconds, k) else None

    def confirms(self, starts: Ints, chosen: Flags) -> bool:
        """Whether the solutions at `starts` satisfy the rows. If not, the diagram is dropped."""
        equivalence_class = self.prover.equivalence_class
        if all_hold(equivalence_class.rows, equivalence_class.n_vars, starts, chosen):
            return True
        log.warning(
            "the diagram of class %s gave a solution that breaks a row, and is dropped; "
            "`amortilp cache verify` checks the others",
            equivalence_class.key[:12],
        )
        self._source.reject()
        self._in_use, self.prover.taken_over = False, None
        return False

    def _pays(self, n_instances: int, extra_seconds: float = 0.0, k: int = 1) -> bool:
        """Get a diagram if enough is at stake. Return whether it beats the later steps."""
        prover, ledger = self.prover, self.prover.ledger
        self._reached += n_instances
        in_sight = ledger.answered + prover.waiting
        share = self._share_to_expect(n_instances)
        if self._source.diagram is None:
            if share <= _MOSTLY and self._reached < _GUESS_WEIGHT:
                return False  # What local best nearly answers tends to be cheap: time some first.
            if in_sight < self._next_look[1] and self._reached < self._next_look[0]:
                return False
            self._next_look = _GROWTH * self._reached, _GROWTH * in_sight
        price, n_timed = self._price(k)
        saving = price - 2 * _CHECK_A_UNIT * prover.size / share - extra_seconds
        if share <= _MOSTLY:  # Instances then come a few at a time, which costs any step much.
            saving -= _OVERHEAD_SECONDS
        if self._source.diagram is None:
            count = self._reached + share * max(prover.waiting - n_instances, 0)
            if share > _MOSTLY or count * saving > _LEAST_STAKE_BEHIND_LOCAL_BEST:
                self._source.obtain(count * saving, is_guess=not n_timed)
        # Once it is in use the later steps are timed no more, so a close call waits for evidence.
        saving *= (n_timed + _GUESS_WEIGHT / 8) / (n_timed + _GUESS_WEIGHT)
        if (diagram := self._source.diagram) is None or diagram.n_nodes * _PASS_A_NODE >= saving:
            return False
        if share > _MOSTLY and not extra_seconds:
            each = diagram.n_nodes * _PASS_A_NODE + _CHECK_A_UNIT * prover.size
            prover.taken_over = type(self), each
        return True

    def _share_to_expect(self, n_instances: int) -> float:
        """What share of the instances gets this far. A new class is taken to be like the others."""
        context, weight = self.context, _GUESS_WEIGHT / 4
        overall = min(context.past_local_best / (context.ledger.answered + n_instances), 1.0)
        seen = self.prover.ledger.answered + n_instances
        return min((self._reached + weight * overall) / (seen + weight), 1.0)

    def _price(self, k: int) -> tuple[float, float]:
        """What an instance costs in the later steps, and how many have been timed there."""
        guess = _GUESS_A_VARIABLE * self.prover.equivalence_class.n_vars
        guess += _GUESS_A_UNIT * self.prover.size
        guess *= 1 + _GUESS_A_RUNNER_UP * (k - 1)
        price, n_timed = self.prover.ledger.price_without((*_EARLIER_STEPS, self.name))
        # The first few also pay for setting those steps up, so a high price has to be borne out.
        tempered = (n_timed * price + _GUESS_WEIGHT * guess) / (n_timed + _GUESS_WEIGHT)
        return min(price, tempered) if price else guess, n_timed

    def _answer_from(self, diagram: Diagram, sheet: Worksheet, instances: Ints) -> Ints:
        starts = sheet.offsets[instances]
        found = choose_best(diagram, starts, sheet.scores, sheet.chosen)
        if not self.confirms(starts[found], sheet.chosen):
            return instances
        empty = instances[~found]
        doubtful = np.array([can_overflow(sheet.view(each)[0]) for each in empty], np.bool_)
        sheet.mark_infeasible(empty[~doubtful])
        return empty[doubtful]
