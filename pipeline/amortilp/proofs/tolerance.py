"""What "optimal" allows, and how that allowance is shared out.

An answer may fall short of the optimum by `1e-9 × S`, where `S` adds up `|score|` over the
variables that could matter. Every bound below is a fraction of `scale_of`, which never exceeds `S`.
"""

from amortilp.arrays import Floats
from amortilp.compiled import kernel

TOLERANCE = 1e-9

PROOF_TOLERANCE = TOLERANCE / 4
"""What one proof may give away. Decomposition adds several up, so each gets only a share."""

SOLVER_ERROR = TOLERANCE / 10
"""What a solver's optimum may be short by. Below a proof's share, so an entry proves itself."""

ROUNDING = 2.0**-52
"""Twice the largest relative error of one float64 operation."""

MAX_SCORE = 1e290
"""Sums of scores up to this size cannot overflow."""


@kernel
def positive_sum(scores: Floats) -> float:
    """The objective that no 0-1 vector can beat."""
    total = 0.0
    for score in scores:
        total += max(score, 0.0)
    return total


@kernel
def scale_of(scores: Floats, optimum: float) -> float:
    """A lower bound on `S` that no mask, however large, can inflate.

    Every positive score could matter, and so could the negative scores that the optimum selects,
    which add up to at least `−optimum`. The cap keeps the result finite if that sum overflows.
    """
    return positive_sum(scores) + min(max(-optimum, 0.0), MAX_SCORE)
