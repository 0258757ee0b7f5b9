"""Lagrange multipliers: the certificate that they give, and the steps that search for one.

A multiplier is positive where it prices its row's upper bound and negative for the lower bound.
The rows come from `tighten`, so their bounds carry no tolerance.
"""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.compiled import kernel, unsigned
from amortilp.model.rows import Rows
from amortilp.proofs.tolerance import ROUNDING

ACTIVITY, MULTIPLIER, STEP = range(3)
"""The lines of a `duals` array, which has a column a row. A step is signed as it was last taken."""

_GROW, _SHRINK = 1.15, 0.6
_MASK_RATIO = 1e3
"""A score this many times the instance's scale is taken for a mask when choosing a step size."""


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


@kernel
def first_step(scores: Floats, scale: float) -> float:
    """An eighth of the range of the scores, masks apart."""
    if scale == 0:
        scale = np.inf
        for score in scores:
            if score < 0:
                scale = min(scale, -score)
    low, high = 0.0, 0.0
    for score in scores:
        if score > -_MASK_RATIO * scale:
            low, high = min(low, score), max(high, score)
    return (high - low) / 8 if high > low else 1.0


@kernel
def step_multipliers(rows: Rows, duals: Floats, first: float) -> None:
    """Take one projected subgradient step, with a step size for each row."""
    for row in range(len(rows.lower)):
        if direction_of(rows, duals, row) != 0:
            step_multiplier(rows, duals, row, first)


@kernel
def direction_of(rows: Rows, duals: Floats, row: int) -> int:
    """The way that a row pushes its multiplier: 0 if it holds, with complementary slackness."""
    activity, multiplier = duals[ACTIVITY, row], duals[MULTIPLIER, row]
    lower, upper = rows.lower[row], rows.upper[row]
    rises = (activity > upper) | ((multiplier < 0) & (activity > lower))
    falls = (activity < lower) | ((multiplier > 0) & (activity < upper))
    return 1 if rises else -1 if falls else 0


@kernel
def step_multiplier(rows: Rows, duals: Floats, row: int, first: float) -> float:
    """Move the multiplier of a row that pushes it, and return the change.

    The step grows while the row keeps pushing the same way, and shrinks when it turns round.
    """
    direction = direction_of(rows, duals, row)
    multiplier, last = duals[MULTIPLIER, row], duals[STEP, row]
    if last == 0:
        size = first * _jitter(row) / _largest_coefficient(rows, row)
    else:
        size = abs(last) * (_GROW if last * direction > 0 else _SHRINK)
    moved = multiplier + direction * size
    if (moved * multiplier < 0) & (rows.lower[row] < rows.upper[row]):
        moved = 0.0
    duals[STEP, row], duals[MULTIPLIER, row] = direction * size, moved
    return moved - multiplier


@kernel
def _jitter(row: int) -> float:
    """A factor near 1 that differs between rows, so that symmetric rows do not move in lockstep."""
    golden = row * 0.6180339887498949
    return 0.75 + 0.5 * (golden - np.floor(golden))


@kernel
def _largest_coefficient(rows: Rows, row: int) -> float:
    largest = 0.0
    for coefficient in rows.coefficients[rows.indptr[row] : rows.indptr[row + 1]]:
        largest = max(largest, abs(coefficient))
    return largest if largest > 0 else 1.0
