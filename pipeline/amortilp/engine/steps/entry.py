"""Look for an entry that proves its solution optimal, by the margin theorem or Theorem 1."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.cache.entry import Entry
from amortilp.cache.index import Index
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs import margin
from amortilp.proofs.groups import no_groups
from amortilp.solvers.outcome import margin_over, optimum

log = logging.getLogger("amortilp")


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
        if self.prover.index or self.prover.doubted:
            found = self._find(instances, *sheet.arrays)
            if self.prover.index:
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
        return self._find(np.zeros(1, np.int64), np.array([0, len(scores)]), scores, y)

    def _find(self, instances: Ints, *arrays: Any) -> Ints:
        """For each instance, the entry of the class's index that proves it, or `END`."""
        prover = self.prover
        found = self._look_in(prover.index, instances, *arrays)
        while doubted := prover.doubted:
            hits = self._look_in(doubted, instances[found == margin.END], *arrays)
            if (hits == margin.END).all():
                break
            for position in np.unique(hits[hits != margin.END]).tolist():
                self._confirm(doubted[position])
                doubted.disarm(position)
            found = self._look_in(prover.index, instances, *arrays)
        prover.ledger.credit_margins(int(np.count_nonzero(found != margin.END)))
        return found

    def _look_in(self, index: Index | None, instances: Ints, *arrays: Any) -> Ints:
        found = np.full(len(instances), margin.END)
        if index:
            offsets, scores, chosen = arrays
            search = self._groups, index.entries, self._margin_cap
            margin.find_each_proof(*search, instances, offsets, scores, chosen, found)
        return found

    def _confirm(self, entry: Entry) -> None:
        """Publish a checked entry for the same scores, and take this one out if it is wrong."""
        prover, scores = self.prover, entry.scores
        solver, claim = prover.solver(), optimum(scores, entry.y, "")
        with prover.finding_margin("cache_lookup", paid=False):
            rival = solver.runner_up(scores, entry.y, proof_first=True)
            if rival.value > claim.bound or entry.margin > claim.bound - rival.value:
                log.warning("an entry by %s is wrong, and is being replaced", entry.solver)
                self.context.cache.retract(prover.equivalence_class, entry)
            if rival.status == "unsolved":
                return
            if rival.value > claim.bound:
                right, lead = solver.with_margin(scores, rival, solve=True)
            else:
                right = replace(rival, status="optimal", y=claim.y)
                lead = margin_over(claim.value, rival.bound)
        if right.status == "optimal":
            prover.publish(scores, right, lead)
