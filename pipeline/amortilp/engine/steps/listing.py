"""List the groups' assignments best first, until `k` of them are feasible."""

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.prover import Prover
from amortilp.engine.rankings import Found
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.listing import GAVE_UP, list_each, listing_for

_TRIES = 256
_TRIES_A_SOLUTION = 64
_MOST_SELECTED = 1 << 22
"""Instances go in runs whose solutions select at most this many variables."""


class Listing(Step):
    name, source, stage = "listing", "cases", Stage.AT_HAND
    optional, least_seconds = True, 1e-6

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return True

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        form, k, own = self.prover.closed_form, sheet.k, self.prover.equivalence_class
        room = listing_for(own.n_vars, form.groups, own.forest, _TRIES + _TRIES_A_SOLUTION * k)
        each, left = k * len(form.groups.indptr), []
        for start in range(0, len(instances), size := _MOST_SELECTED // each + 1):
            run = instances[start : start + size]
            counts, ends = np.empty_like(run), np.zeros(len(run) * k + 1, np.int64)
            selected = np.empty(len(run) * each, np.int64)
            given = run, sheet.offsets, sheet.scores, sheet.required
            total = list_each(form, own.forest, room, k, *given, counts, ends, selected)
            listed = counts != GAVE_UP
            sheet.record(Found(run[listed], counts[listed], ends[: total + 1], selected))
            left.append(run[~listed])
        return np.concatenate(left)
