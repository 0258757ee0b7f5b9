"""List the groups' assignments best first, until `k` of them are feasible."""

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.prover import Prover
from amortilp.engine.rankings import Ranked
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.listing import GAVE_UP, list_each, listing_for

_FIRST_FAILURES = 4
_PROBE_EVERY = 128
_MOST_SELECTED = 1 << 22
"""Instances go in runs whose solutions select at most this many variables."""


class Listing(Step):
    """It is quick where few assignments break a row, and stands aside in a class where many do."""

    name, source, stage = "listing", "cases", Stage.AT_HAND

    def __init__(self, prover: Prover) -> None:
        super().__init__(prover)
        self._seen = self._listed = self._failed = 0

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return True

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        self._seen += len(instances)
        each, left = sheet.k * len(self.prover.closed_form.groups.indptr), []
        while len(instances) and (size := self._failures_allowed()) > 0:
            size = min(size, _MOST_SELECTED // each + 1)
            left.append(self._list(sheet, instances[:size], each))
            instances = instances[size:]
        return np.concatenate([*left, instances])

    def _failures_allowed(self) -> int:
        return _FIRST_FAILURES + self._seen // _PROBE_EVERY + self._listed - self._failed

    def _list(self, sheet: Worksheet, instances: Ints, most_selected: int) -> Ints:
        form, k, own = self.prover.closed_form, sheet.k, self.prover.equivalence_class
        room = listing_for(own.n_vars, form.groups, own.forest, k)
        counts, ends = np.empty_like(instances), np.zeros(len(instances) * k + 1, np.int64)
        selected = np.empty(len(instances) * most_selected, np.int64)
        given = instances, sheet.offsets, sheet.scores, sheet.required
        total = list_each(form, own.forest, room, k, *given, counts, ends, selected)
        listed = counts != GAVE_UP
        sheet.record(Ranked(instances[listed], counts[listed], ends[: total + 1], selected))
        left = instances[~listed]
        self._listed += len(instances) - len(left)
        self._failed += len(left)
        return left
