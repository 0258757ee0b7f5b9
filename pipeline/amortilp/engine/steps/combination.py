"""Add up the entries that share the best cached solution, to prove what none does alone."""

from amortilp.arrays import Flags, Floats
from amortilp.engine.steps.step import SingleStep, Stage
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs import margin
from amortilp.proofs.combination import combination_proves, nearest

_COMBINED_ENTRIES = 32


class Combination(SingleStep):
    name, source, stage = "combination", "cache", Stage.DEAR
    optional = True

    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        index, groups = self.prover.index, self.prover.relaxation.groups
        if not index or (best := margin.best_solution(index.entries, scores)) == margin.END:
            return False
        from amortilp.solvers.weights import best_weights

        entries = index.entries
        margin.load_solution(entries, best, y)
        near = index.entries_of(y)
        near = near[nearest(scores, entries.scores[near], _COMBINED_ENTRIES)]
        problem = groups, scores, entries.scores[near], y, entries.margins[near]
        if len(near) == 0 or not combination_proves(*problem, best_weights(*problem)):
            return False
        sheet.trusted[instance] = index.on_trust(near).any()
        self.prover.ledger.credit_margins(1)
        return True
