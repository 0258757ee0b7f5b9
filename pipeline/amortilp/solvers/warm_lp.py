"""A proof by cases that takes its multipliers from HiGHS, whose sparse LP suits large classes."""

import numpy as np
from highspy import HighsModelStatus

from amortilp.arrays import Flags, Floats
from amortilp.compiled import kernel
from amortilp.errors import SolverError
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs import cases as proof
from amortilp.proofs.pool import pool_of
from amortilp.proofs.tolerance import scale_of
from amortilp.search.cases import Best
from amortilp.solvers.highs import load_model, run_briefly
from amortilp.waiting import seconds_until

_MAX_NODES = 40
"""An LP that needs more splitting than this is far from integral, and a solver's work."""

_INTEGRAL = 1e-6
_begin, _offer, _close = kernel(proof.begin), kernel(proof.offer), kernel(proof.close)


class WarmLpSearch:
    def __init__(self, equivalence_class: EquivalenceClass, allowed: Flags) -> None:
        self._n_vars = equivalence_class.n_vars
        self._cases = proof.cases_of(equivalence_class, allowed)
        self._pool = pool_of(equivalence_class.rows, allowed)
        self._columns = np.arange(self._n_vars, dtype=np.int32)
        self._lp = load_model(self._n_vars, self._pool.rows, integer=False)

    def best(self, scores: Floats, deadline: float | None) -> Best:
        cases = self._cases
        _begin(cases, scores)
        # HiGHS's tolerances are absolute, so it gets large scores, and masks that are not huge.
        usable = np.abs(cases.scores[cases.scores != 0])
        typical = max(np.median(usable), scale_of(scores, 0.0) / 1000) if len(usable) else 1.0
        unit = np.ldexp(1.0, max(np.frexp(typical)[1] - 14, -1000))
        objective = np.maximum(cases.scores, -1e5 * typical) / unit
        self._lp.changeColsCost(self._n_vars, self._columns, objective)
        try:
            for _ in range(_MAX_NODES):
                if cases.state[0].done or not self._take_piece(unit, seconds_until(deadline)):
                    break
        except SolverError:
            self._lp = load_model(self._n_vars, self._pool.rows, integer=False)
        return Best(bool(proof.is_proved(cases)), cases.solutions[: cases.state[0].n_found])

    def _take_piece(self, unit: float, seconds: float | None) -> bool:
        """Close the present piece or split it. False if the LP allows neither."""
        lp, cases = self._lp, self._cases
        lp.changeColsBounds(self._n_vars, self._columns, cases.low, cases.high)
        lp.setOptionValue("time_limit", np.inf if seconds is None else lp.getRunTime() + seconds)
        run_briefly(lp, seconds)
        if lp.getModelStatus() == HighsModelStatus.kInfeasible:
            ray = np.asarray(lp.getDualRay()[2])  # type: ignore[attr-defined]
            return self._closes(ray, as_empty=True) or self._closes(-ray, as_empty=True)
        if lp.getModelStatus() != HighsModelStatus.kOptimal:
            return False
        solution = lp.getSolution()
        x = np.array(solution.col_value)
        distance = np.abs(x - np.rint(x))
        variable = int(distance.argmax())
        if distance[variable] <= _INTEGRAL:
            _offer(cases, x > 0.5)
        if self._closes(np.array(solution.row_dual) * unit, as_empty=False):
            return True
        proof.split(cases, variable, bool(x[variable] > 0.5))
        return bool(distance[variable] > _INTEGRAL)

    def _closes(self, multipliers: Floats, *, as_empty: bool) -> bool:
        rows = np.flatnonzero(multipliers)
        return _close(self._cases, self._pool, rows, multipliers[rows], as_empty)
