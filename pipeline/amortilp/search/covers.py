"""Finding lifted cover cuts that a fractional point breaks."""

import numpy as np

from amortilp.arrays import Floats, Ints
from amortilp.model.rows import Rows
from amortilp.proofs.covers import Cover, Knapsack, knapsack_of

_WHOLE = 1e-6
_WORTHWHILE = 0.02
_MAX_GAIN = 200


def find_covers(rows: Rows, x: Floats, limit: int) -> list[Cover]:
    """Cuts for `x`, from at most `limit` of the weighted rows that have a fractional variable."""
    row_of, sizes = rows.row_of_term(), np.abs(rows.coefficients)
    fractional = np.bincount(row_of, (np.abs(x - np.rint(x)) > _WHOLE)[rows.indices], rows.n_rows)
    weighted = np.bincount(row_of, sizes != sizes[rows.indptr[row_of]], rows.n_rows)
    activity = np.bincount(row_of, rows.coefficients * x[rows.indices], rows.n_rows)
    slack = np.stack([rows.upper - activity, activity - rows.lower])
    near = (slack < 1) & (fractional > 0) & (weighted > 0)
    covers = []
    for which, row in np.argwhere(near)[slack[near].argsort(kind="stable")[:limit]].tolist():
        knapsack = knapsack_of(rows, row, 1 - 2 * which)
        z = np.where(knapsack.signs > 0, x[knapsack.variables], 1 - x[knapsack.variables])
        for urge in (1 - z) / knapsack.weights, -z:
            gains, most = _lifted_cover(knapsack, z, np.lexsort((-knapsack.weights, urge)))
            if gains @ z - most > _WORTHWHILE * gains.max(initial=0):
                covers.append(Cover(row, 1 - 2 * which, gains, most))
                break
    return covers


def _lifted_cover(knapsack: Knapsack, z: Floats, order: Ints) -> tuple[Ints, int]:
    """Take items in `order` until they overflow, then give each other the most gain it can have.

    The cover's items that are fully chosen are first held at 1, and freed after the fractional
    items have been lifted, which gives the point the least room.
    """
    weights, gains = knapsack.weights, np.zeros(len(z), np.int64)
    cover = order[: weights[order].cumsum().searchsorted(knapsack.capacity, "right") + 1].tolist()
    excess = weights[cover].sum() - knapsack.capacity
    for item in sorted(cover, key=z.__getitem__):
        if weights[item] < excess:
            excess -= weights[item]
            cover.remove(item)
    held = [item for item in cover if z[item] > 1 - _WHOLE]
    core = [item for item in cover if z[item] <= 1 - _WHOLE]
    if excess <= 0 or not core:
        return gains, 0
    room, most = knapsack.capacity - weights[held].sum(), len(core) - 1
    gains[core] = 1
    lightest = np.concatenate([[0.0], np.sort(weights[core]).cumsum()])
    others = np.setdiff1d(order, cover, assume_unique=True)
    others = others[np.lexsort((-weights[others], -z[others]))]
    early = (z[others] > _WHOLE) & (weights[others] <= room)
    for item in [*others[early].tolist(), *held, *others[~early].tolist()]:
        if item in held:
            room += weights[item]
            gain = max(int(lightest.searchsorted(room, "right")) - 1 - most, 0)
            most += gain
        else:
            gain = most - max(int(lightest.searchsorted(room - weights[item], "right")) - 1, 0)
        if most > _MAX_GAIN:
            return np.zeros_like(gains), 0
        if gain > 0:
            gains[item] = gain
            taken = np.concatenate([np.zeros(gain), lightest]) + weights[item]
            taken[: len(lightest)] = np.minimum(taken[: len(lightest)], lightest)
            lightest = taken
    return gains, most
