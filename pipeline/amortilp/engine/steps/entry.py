"""Look for an entry that proves its solution optimal, by the margin theorem or Theorem 1."""

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs import margin
from amortilp.proofs.groups import no_groups


class EntryLookup(Step):
    name, source, stage, timed_as = "entry", "cache", Stage.CACHED, "cache_lookup"

    def __init__(self, prover: Prover) -> None:
        super().__init__(prover)
        self._groups, self._margin_cap = prover.relaxation.groups, np.inf
        if self.context.options.scheme == "theorem1":
            self._groups, self._margin_cap = no_groups(prover.equivalence_class.n_vars), 0.0

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return prover.context.options.scheme != "none"

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        if self.prover.index:
            found = self._find(instances, *sheet.arrays)
            sheet.trusted[instances] = self.prover.index.on_trust(found)
            instances = instances[found == margin.END]
        for mask, trusted in self.prover.fatal_masks:
            # Whatever masks all that an infeasible instance masked is infeasible too.
            places = sheet.offsets[instances, None] + np.flatnonzero(mask)
            fatal = (sheet.scores[places] == -np.inf).all(axis=1)
            sheet.mark_infeasible(instances[fatal])
            sheet.trusted[instances[fatal]] = trusted
            instances = instances[~fatal]
        return instances

    def find_one(self, scores: Floats, y: Flags) -> Ints:
        """The proving entry, or `END`, as an array of one, for scores that are in no batch."""
        if not self.prover.index:
            return np.array([margin.END])
        return self._find(np.zeros(1, np.int64), np.array([0, len(scores)]), scores, y)

    def _find(self, instances: Ints, offsets: Ints, scores: Floats, chosen: Flags) -> Ints:
        assert self.prover.index
        search = self._groups, self.prover.index.entries, self._margin_cap
        found = np.empty_like(instances)
        hits = margin.find_each_proof(*search, instances, offsets, scores, chosen, found)
        self.prover.ledger.credit_margins(hits)
        return found
