"""The bound that any multipliers give on a box."""

import numpy as np

from amortilp.arrays import Floats, Ints
from amortilp.compiled import inner, unsigned
from amortilp.proofs.pool import Pool
from amortilp.proofs.tolerance import ROUNDING

_UNDERFLOW = 1e-300


@inner
def bound_of(
    pool: Pool, rows: Ints, multipliers: Floats, low: Floats, high: Floats, reduced: Floats
) -> float:
    """A value that no feasible `y` with `low ≤ y ≤ high` exceeds, or NaN, which proves nothing.

    `reduced` comes in as the scores `c` and leaves as `c − λA`. A positive multiplier prices its
    row's upper bound `b`, and a negative one the lower. Then `λ·(b − Ay) ≥ 0`, and so

        c·y  ≤  λ·b + (c − λA)·y  ≤  λ·b + Σ max((c − λA) low, (c − λA) high).

    The rest covers rounding. A reduced score is off by a few roundings of itself and of its
    prices, and the sum by a rounding of its size for each term. A hugely negative score that the
    box can avoid is in neither.
    """
    indptr, indices, coefficients, lower, upper = pool.rows
    total = size = priced = 0.0
    for position in range(len(rows)):
        row, multiplier = rows[position], multipliers[position]
        if multiplier == 0 or not 0 <= row < pool.n_rows[0]:
            continue
        side = upper[row] if multiplier > 0 else lower[row]
        if abs(side) < np.inf:
            total, size = total + multiplier * side, size + abs(multiplier * side)
            priced += abs(multiplier) * pool.sizes[row] + _UNDERFLOW
            for term in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
                reduced[unsigned(indices[term])] -= multiplier * coefficients[term]
    for variable in range(len(reduced)):
        best = reduced[variable] * (high[variable] if reduced[variable] > 0 else low[variable])
        total, size = total + best, size + abs(best)
    n_rows = len(rows) + 2
    bound = total + ROUNDING * ((len(reduced) + 2 * n_rows) * size + n_rows * priced)
    return bound if np.isfinite(bound) else np.nan
