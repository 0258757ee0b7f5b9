"""Entries that share a solution add up to an entry that can prove what none of them does alone."""

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.proofs.groups import Groups
from amortilp.proofs.margin import entry_proves
from amortilp.proofs.tolerance import ROUNDING


def nearest(scores: Floats, entry_scores: Floats, count: int) -> Ints:
    """The `count` entries nearest to `scores`, of those that mask nothing which it allows."""
    unmasked = scores > -np.inf
    with np.errstate(over="ignore"):
        distance = np.abs(entry_scores[:, unmasked] - scores[unmasked]).sum(axis=1)
    order = distance.argsort()[:count]
    return order[distance[order] < np.inf]


def combination_proves(
    groups: Groups, scores: Floats, entry_scores: Floats, y: Flags, margins: Floats, weights: Floats
) -> bool:
    """Whether these entries `(p, y, δ)`, with these weights α, prove `y` optimal for `scores`.

    Each says `p·(y − x) ≥ δ` for every other feasible `x`. Weights that are not negative keep the
    inequalities true when they are summed, so `(Σ α p, y, Σ α δ)` is an entry too, once its margin
    has paid for the rounding in those sums. The weights themselves need not be trusted.
    """
    weights = np.maximum(weights, 0.0)
    unmasked = np.where(scores > -np.inf, entry_scores, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        size = weights @ (np.abs(unmasked).sum(axis=1) + np.abs(margins))
    if not np.isfinite(size):
        return False
    margin = float(weights @ margins - (len(weights) + 2) * ROUNDING * size)
    return entry_proves(groups, scores, weights @ unmasked, y, margin)
