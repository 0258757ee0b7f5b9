"""The k best from searches for one: take a solution out, and solve the pieces that are left."""

import math
import time

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.engine.prover import Prover
from amortilp.engine.rankings import Gathering
from amortilp.engine.steps.arborescence import Arborescence
from amortilp.engine.steps.cases import budget_for
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.partition import pieces_without
from amortilp.search.branching import INFEASIBLE, UNDECIDED
from amortilp.waiting import seconds_until

_MOST_SCORES = 1 << 22
"""The most scores in the pieces of one solution, and in those that wait."""


class Partition(Step):
    """Lawler's method. All groups need a member, so `MaskRivals` has made masks of requirements."""

    name, source, stage = "partition", "cases", Stage.SEARCH
    optional, least_seconds = True, 2e-4

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        groups, n_vars = prover.relaxation.groups, prover.equivalence_class.n_vars
        all_exact = groups.n_exact == len(groups.indptr) - 1
        return all_exact and 0 < groups.n_exact * n_vars <= _MOST_SCORES

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        if sheet.k * self.prover.equivalence_class.n_vars > _MOST_SCORES:
            return instances
        found, left = Gathering(), []
        for instance in instances.tolist():
            began, (_, deadline) = time.monotonic(), budget_for(self.context.options.time_limit)
            if (best := self._rank(sheet.view(instance)[0], sheet.k, deadline)) is None:
                sheet.spent[instance] += time.monotonic() - began
                left.append(instance)
            else:
                found.add(instance, best)
        sheet.record(found.finish())
        return np.array(left, np.int64)

    def _rank(self, scores: Floats, k: int, deadline: float | None) -> Flags | None:
        best, pieces = np.empty((k, len(scores)), np.bool_), scores[None]
        waiting: list[tuple[float, Floats, Flags]] = []
        for rank in range(k):
            if seconds_until(deadline) == 0 or (solved := self._solve(pieces)) is None:
                return None
            feasible, ys = solved
            values = np.where(ys, pieces, 0.0).sum(axis=1)
            top = feasible[np.argsort(-values[feasible])[: k - rank]]
            waiting += [(values[piece], pieces[piece].copy(), ys[piece].copy()) for piece in top]
            waiting = sorted(waiting, key=lambda each: each[0])[rank - k :]
            if not waiting:
                return best[:rank]
            _, piece, best[rank] = waiting.pop()
            if rank + 1 < k:
                pieces = pieces_without(self.prover.relaxation.groups, piece, best[rank])
        return best

    def _solve(self, pieces: Floats) -> tuple[Ints, Flags] | None:
        """The pieces that have a solution, and the best of each. None unless all are proved."""
        every, ys = np.arange(len(pieces)), np.zeros(pieces.shape, np.bool_)
        arrays = np.arange(len(pieces) + 1) * pieces.shape[1], pieces.ravel(), ys.ravel()
        left = every
        if Arborescence.suits(self.prover):
            left = self.prover.own(Arborescence).prove(left, *arrays)
        if not len(left):
            return every, ys
        verdicts, _ = self.prover.search.prove_each(left, *arrays, math.inf)
        return (
            None if UNDECIDED in verdicts else (np.delete(every, left[verdicts == INFEASIBLE]), ys)
        )
