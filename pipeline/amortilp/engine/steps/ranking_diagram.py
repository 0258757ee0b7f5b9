"""The k best paths of the class's diagram that select an instance's required variables."""

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.prover import Prover
from amortilp.engine.rankings import Gathering
from amortilp.engine.steps.diagram import DiagramPass
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.diagram_paths import best_solutions, can_overflow, requiring

_SECONDS_AN_INSTANCE = 3e-5
"""Roughly what ranking adds to a pass."""


class RankingDiagram(Step):
    name, source, stage = DiagramPass.name, DiagramPass.source, Stage.AT_HAND

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return DiagramPass.suits(prover)

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        passes = self.prover.own(DiagramPass)
        diagram = passes.diagram_for(len(instances), _SECONDS_AN_INSTANCE, sheet.k)
        if diagram is None:
            return instances
        ranked = {}
        for instance in instances.tolist():
            scores, required = sheet.view(instance)[0], sheet.required_of(instance)
            best = best_solutions(requiring(diagram, required), scores, sheet.k)
            if (len(best) == sheet.k or not can_overflow(scores)) and best[:, required].all():
                ranked[instance] = best
        if not ranked:
            return instances
        solutions = np.concatenate(list(ranked.values()))
        if not passes.confirms(np.arange(len(solutions)) * len(diagram.order), solutions.ravel()):
            return instances
        found = Gathering()
        for instance, best in ranked.items():
            found.add(instance, best)
        sheet.record(found.finish())
        return instances[~np.isin(instances, list(ranked))]
