"""The k best paths of the class's diagram."""

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.prover import Prover
from amortilp.engine.rankings import Gathering
from amortilp.engine.steps.diagram import DiagramPass
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.diagram_paths import best_solutions, can_overflow

_SECONDS_AN_INSTANCE = 3e-5
"""Roughly what ranking adds to a pass."""


class RankingDiagram(Step):
    """It ranks without the requirements, so its answer counts only if every solution meets them."""

    name, source, stage = DiagramPass.name, DiagramPass.source, Stage.AT_HAND

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        return DiagramPass.suits(prover)

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        passes = self.prover.own(DiagramPass)
        if (
            sheet.k == 1
            or (diagram := passes.diagram_for(len(instances), _SECONDS_AN_INSTANCE)) is None
        ):
            return instances
        answered, found = np.zeros(len(instances), np.bool_), Gathering()
        for position, instance in enumerate(instances.tolist()):
            scores = sheet.view(instance)[0]
            best = best_solutions(diagram, scores, sheet.k)
            if len(best) < sheet.k and can_overflow(scores):
                continue
            if len(sheet.required) and not best[:, sheet.required_of(instance)].all():
                continue
            if not passes.confirms(np.arange(len(best)) * len(scores), best.ravel()):
                break
            answered[position] = True
            found.add(instance, best)
        sheet.record(found.finish())
        return instances[~answered]
