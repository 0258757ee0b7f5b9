"""Every feasible point of a small class, as a check that owes nothing to a solver's tolerances."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.model.canonical import EquivalenceClass
from amortilp.model.rows import ROW_TOLERANCE
from amortilp.solvers.backend import INFEASIBLE_RUN, Cut, Run


class Enumeration:
    """A point is an integer whose bit `j` is variable `j`."""

    build = "enumeration"

    def __init__(self, equivalence_class: EquivalenceClass) -> None:
        n_vars, rows = equivalence_class.n_vars, equivalence_class.rows
        points = np.arange(2**n_vars, dtype=np.int32)
        for row, (start, end) in enumerate(pairwise(rows.indptr)):
            weights = np.zeros(n_vars)
            weights[rows.indices[start:end]] = rows.coefficients[start:end]
            activity = _subset_sums(weights)[points]
            lower, upper = rows.lower[row] - ROW_TOLERANCE, rows.upper[row] + ROW_TOLERANCE
            points = points[(activity >= lower) & (activity <= upper)]
        self._points = points

    def maximize(
        self, objective: Floats, masked: Flags, cuts: Sequence[Cut], seconds: float | None
    ) -> Run:
        points = self._points[self._points & _bits(np.flatnonzero(masked)) == 0]
        for cut in cuts:
            variables, signs, most = cut.as_row()
            total = np.zeros(len(points), np.int8)
            for variable, sign in zip(variables.tolist(), signs.tolist(), strict=True):
                total += int(sign) * (points >> variable & 1)
            points = points[total <= most]
        if len(points) == 0:
            return INFEASIBLE_RUN
        values = _subset_sums(objective)[points]
        y = (points[values.argmax()] >> np.arange(len(objective))) & 1 == 1
        return Run(True, y, float(values.max()))


def _bits(variables: Ints) -> int:
    return int((1 << variables).sum())


def _subset_sums(weights: Floats) -> Floats:
    """The sum for each point, added up in the variables' order, as a row's activity is."""
    sums = np.zeros(2 ** len(weights))
    for variable, weight in enumerate(weights):
        np.add(sums[: 1 << variable], weight, out=sums[1 << variable : 2 << variable])
    return sums
