"""Chu-Liu-Edmonds for a class with a tree, with any other rules priced in."""

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.closed_form import closed_form_of
from amortilp.proofs.relaxation import relaxation_of
from amortilp.search.arborescence import prove_each_tree, room_for
from amortilp.search.heads import heads_of, rows_for_groups

_ROUNDS = 40
_MAX_NODES = 1_000
"""The search and its check keep a few numbers for each pair of nodes."""


class Arborescence(Step):
    name, source, stage = "arborescence", "decomposed", Stage.AT_HAND
    optional, least_seconds = True, 2e-6

    def __init__(self, prover: Prover) -> None:
        super().__init__(prover)
        own = prover.equivalence_class
        self._form = closed_form_of(own, relaxation_of(own, rows_for_groups(own)))
        self._heads = heads_of(own, self._form.groups)
        self._room = room_for(own.forest, self._form.groups)
        self.nbytes = 48 * own.forest.n_nodes**2 + 72 * prover.size

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        own = prover.equivalence_class
        fits = own.has_lazy_rows and own.forest.n_nodes <= _MAX_NODES
        return fits and super().suits(prover) and prover.own(cls)._heads is not None

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        return self.prove(instances, *sheet.arrays)

    def prove(self, instances: Ints, offsets: Ints, scores: Floats, chosen: Flags) -> Ints:
        assert self._heads is not None
        tree = self._form, self.prover.equivalence_class.forest, self._heads, *self._room
        rounds, left = _ROUNDS if self._form.coupling.n_rows else 1, np.empty_like(instances)
        return left[: prove_each_tree(*tree, rounds, instances, offsets, scores, chosen, left)]
