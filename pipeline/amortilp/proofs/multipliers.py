"""Lagrange multipliers, and the certificate that they give.

A multiplier is positive where it prices its row's upper bound and negative for the lower bound.
The rows come from `tighten`, so their bounds carry no tolerance.
"""

from amortilp.arrays import Flags, Floats
from amortilp.compiled import kernel, unsigned
from amortilp.model.rows import Rows
from amortilp.proofs.tolerance import ROUNDING

ACTIVITY, MULTIPLIER, STEP = range(3)
"""The lines of a `duals` array, which has a column a row. A step is signed as it was last taken."""


@kernel
def measure_rows(rows: Rows, y: Flags, duals: Floats) -> bool:
    """Record each row's activity under `y`, and return whether every row holds."""
    feasible = True
    for row in range(len(rows.lower)):
        activity = 0.0
        for term in range(unsigned(rows.indptr[row]), unsigned(rows.indptr[row + 1])):
            activity += rows.coefficients[term] * y[unsigned(rows.indices[term])]
        duals[ACTIVITY, row] = activity
        feasible &= (activity >= rows.lower[row]) & (activity <= rows.upper[row])
    return feasible


@kernel
def adjust_scores(rows: Rows, scores: Floats, duals: Floats, adjusted: Floats) -> None:
    """Set `adjusted` to `scores − λ A`, afresh, so that rounding never piles up over rounds."""
    for variable in range(len(scores)):
        adjusted[variable] = scores[variable]
    for row in range(len(rows.lower)):
        multiplier = duals[MULTIPLIER, row]
        if multiplier != 0:
            for term in range(unsigned(rows.indptr[row]), unsigned(rows.indptr[row + 1])):
                adjusted[unsigned(rows.indices[term])] -= multiplier * rows.coefficients[term]


@kernel
def duality_gap(rows: Rows, duals: Floats, scale: float) -> float:
    """The most that a feasible `y` can be short of the optimum, if it maximises `adjust_scores`.

    For any feasible `x`, `c·x = (c − λA)·x + λ·Ax ≤ (c − λA)·y + λ·b = c·y + λ·(b − Ay)`, where `b`
    is the bound that each multiplier prices. The last term is 0 under complementary slackness.
    The rest of the result covers rounding in the adjusted scores and in the activities; the
    scores that `y` or a better solution selects add up, in size, to at most twice `scale`.
    """
    slack, priced, n_active, longest = 0.0, 0.0, 0, 0
    for row in range(len(rows.lower)):
        multiplier = duals[MULTIPLIER, row]
        if multiplier != 0:
            bound = rows.upper[row] if multiplier > 0 else rows.lower[row]
            slack += multiplier * (bound - duals[ACTIVITY, row])
            for term in range(rows.indptr[row], rows.indptr[row + 1]):
                priced += abs(multiplier * rows.coefficients[term])
            n_active, longest = n_active + 1, max(longest, rows.indptr[row + 1] - rows.indptr[row])
    return slack + ROUNDING * (n_active * 4 * scale + (n_active + longest) * 2 * priced)
