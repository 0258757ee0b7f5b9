"""A warm LP in HiGHS, for large sparse classes. Its answers count once its duals pass the check."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from amortilp.arrays import Flags, Floats
from amortilp.engine.prover import Prover
from amortilp.engine.steps.step import SingleStep, Stage
from amortilp.engine.worksheet import Worksheet
from amortilp.proofs.cases import MAX_VARIABLES

if TYPE_CHECKING:
    from amortilp.solvers.warm_lp import WarmLpSearch

_LARGE = 300
"""With fewer rows or variables than this, the dense search is the quicker."""

_SHARE_OF_LIMIT = 0.25


class WarmLp(SingleStep):
    name, source, stage = "warm_lp", "decomposed", Stage.SEARCH
    optional, least_seconds = True, 1e-3

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        n_vars, n_rows = prover.equivalence_class.n_vars, prover.equivalence_class.rows.n_rows
        return super().suits(prover) and _LARGE <= n_vars <= MAX_VARIABLES and n_rows >= _LARGE

    @property
    def nbytes(self) -> int:
        return 400 * self.prover.size

    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        search, limit, began = self._search, self.context.options.time_limit, time.monotonic()
        found = search.best(scores, limit and began + _SHARE_OF_LIMIT * limit)
        if not found.proved:
            sheet.spent[instance] += time.monotonic() - began
        elif len(found.solutions):
            y[:] = found.solutions[0]
        else:
            sheet.mark_infeasible(instance)
        return found.proved

    @cached_property
    def _search(self) -> "WarmLpSearch":
        from amortilp.solvers.warm_lp import WarmLpSearch

        return WarmLpSearch(self.prover.equivalence_class, self.prover.relaxation.allowed)
