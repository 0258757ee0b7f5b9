"""Projected subgradient steps for Lagrange multipliers, with a step size for each row."""

import numpy as np

from amortilp.arrays import Floats
from amortilp.compiled import inner, kernel
from amortilp.model.rows import Rows
from amortilp.proofs.multipliers import ACTIVITY, MULTIPLIER, STEP

_GROW, _SHRINK = 1.15, 0.6
_MASK_RATIO = 1e3
"""A score this many times the instance's scale is taken for a mask when choosing a step size."""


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


@inner
def direction_of(rows: Rows, duals: Floats, row: int) -> int:
    """The way that a row pushes its multiplier: 0 if it holds, with complementary slackness."""
    activity, multiplier = duals[ACTIVITY, row], duals[MULTIPLIER, row]
    lower, upper = rows.lower[row], rows.upper[row]
    rises = (activity > upper) | ((multiplier < 0) & (activity > lower))
    falls = (activity < lower) | ((multiplier > 0) & (activity < upper))
    return 1 if rises else -1 if falls else 0


@inner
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


@inner
def _jitter(row: int) -> float:
    """A factor near 1 that differs between rows, so that symmetric rows do not move in lockstep."""
    golden = row * 0.6180339887498949
    return 0.75 + 0.5 * (golden - np.floor(golden))


@inner
def _largest_coefficient(rows: Rows, row: int) -> float:
    largest = 0.0
    for coefficient in rows.coefficients[rows.indptr[row] : rows.indptr[row + 1]]:
        largest = max(largest, abs(coefficient))
    return largest if largest > 0 else 1.0
