"""HiGHS, in process. The LP is kept warm, and the MIP runs only when the LP is fractional."""

from collections.abc import Sequence

import highspy
import numpy as np
from highspy import HighsModelStatus

from amortilp.arrays import Flags, Floats
from amortilp.errors import SolverError
from amortilp.model.rows import Rows
from amortilp.solvers.backend import INFEASIBLE_RUN, Cut, Run

_INTEGRAL = 1e-9

OPTIONS: dict[str, bool | int | float | str] = {
    "output_flag": False,
    "threads": 1,
    # With the default gaps and tolerances, near-ties come out wrong.
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": _INTEGRAL,
    # On a small model these cost more than the search that they would shorten.
    "presolve": "off",
    "mip_heuristic_run_feasibility_jump": False,
}


def load_model(n_vars: int, rows: Rows, integer: bool) -> highspy.Highs:
    """A HiGHS instance that maximises over `rows` within the unit cube."""
    highs = highspy.Highs()
    for name, value in OPTIONS.items():
        highs.setOptionValue(name, value)
    zeros, ones = np.zeros(n_vars), np.ones(n_vars)
    highs.passModel(
        n_vars,
        rows.n_rows,
        len(rows.indices),
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMaximize),
        0.0,
        zeros,
        zeros,
        ones,
        rows.lower,
        rows.upper,
        rows.indptr.astype(np.int32),
        rows.indices.astype(np.int32),
        rows.coefficients,
        np.full(n_vars, integer, np.int32),
    )
    return highs


class Highs:
    def __init__(self, n_vars: int, rows: Rows) -> None:
        self._rows = rows
        self._columns = np.arange(n_vars, dtype=np.int32)
        self._lp = load_model(n_vars, rows, integer=False)
        self._mip: highspy.Highs | None = None
        self.build = f"HiGHS {self._lp.version()}"

    def maximize(
        self, objective: Floats, masked: Flags, cuts: Sequence[Cut], seconds: float | None
    ) -> Run:
        # An instance's LP clock runs on from one solve to the next; its MIP clock does not.
        began = self._lp.getRunTime()
        limit = np.inf if seconds is None else seconds
        status, x, ceiling = self._run(self._lp, objective, masked, cuts, began + limit)
        if status == HighsModelStatus.kInfeasible:
            return INFEASIBLE_RUN
        if status != HighsModelStatus.kOptimal:
            ceiling = np.inf
        elif x is not None and np.abs(x - np.rint(x)).max() <= _INTEGRAL:
            return Run(True, x > 0.5, ceiling)

        if self._mip is None:
            self._mip = load_model(len(objective), self._rows, integer=True)
        limit = max(limit - (self._lp.getRunTime() - began), 0.0)
        status, x, bound = self._run(self._mip, objective, masked, cuts, limit)
        if status == HighsModelStatus.kInfeasible:
            return INFEASIBLE_RUN
        if status not in (HighsModelStatus.kOptimal, HighsModelStatus.kTimeLimit):
            raise SolverError(f"HiGHS stopped with: {self._mip.modelStatusToString(status)}")
        y = None if x is None else x > 0.5
        return Run(status == HighsModelStatus.kOptimal, y, min(bound, ceiling))

    def _run(
        self,
        highs: highspy.Highs,
        objective: Floats,
        masked: Flags,
        cuts: Sequence[Cut],
        limit: float,
    ) -> tuple[HighsModelStatus, Floats | None, float]:
        """The status, the solution if there is one, and the bound. The cuts are taken out again."""
        n_vars = len(objective)
        highs.setOptionValue("time_limit", limit)
        highs.changeColsCost(n_vars, self._columns, objective)
        highs.changeColsBounds(n_vars, self._columns, np.zeros(n_vars), np.where(masked, 0.0, 1.0))
        try:
            for cut in cuts:
                variables, signs, upper = cut.as_row()
                highs.addRow(-np.inf, upper, len(signs), variables.astype(np.int32), signs)
            highs.run()
            solution = highs.getSolution()
            x = np.array(solution.col_value) if solution.value_valid else None
            is_lp = highs is self._lp
            bound = highs.getObjectiveValue() if is_lp else highs.getInfo().mip_dual_bound
            return highs.getModelStatus(), x, bound
        finally:
            if cuts:
                added = np.arange(self._rows.n_rows, highs.getNumRow(), dtype=np.int32)
                highs.deleteRows(len(added), added)
