"""The small LP that chooses the weights of a combination of entries."""

import highspy
import numpy as np

from amortilp.arrays import Flags, Floats, offsets_of
from amortilp.model.rows import Rows
from amortilp.proofs.groups import Groups
from amortilp.solvers.highs import load_model, run

_MAX_WEIGHT = 1e3
_MAX_RATIO = 1e6
"""A coefficient this many times the typical one is a mask, and is cut down to spare the LP."""


def best_weights(
    groups: Groups, scores: Floats, entry_scores: Floats, y: Flags, margins: Floats
) -> Floats:
    """Weights α that make `Σ α δ − regret(c − Σ α p)` as large as it can be.

    The columns are the weights and each group's share `t` of the regret. There is a row for each
    choice that a group could make instead of `y`'s: `t + Σ α gain(p) ≥ gain(c)`.
    """
    n_entries, n_groups = len(margins), len(groups.indptr) - 1
    vectors = np.where(scores > -np.inf, np.vstack([scores, entry_scores]), 0.0)
    group, gains = _gains_of_switching(groups, vectors, y, scores > -np.inf)
    if not gains[0].any():
        return np.zeros(n_entries)
    unit = np.median(np.abs(gains[0][gains[0] != 0]))
    with np.errstate(over="ignore"):
        gains, margins = (np.clip(a / unit, -_MAX_RATIO, _MAX_RATIO) for a in (gains, margins))

    columns = np.column_stack([np.tile(np.arange(n_entries), (len(group), 1)), n_entries + group])
    rows = Rows(
        offsets_of(np.full(len(group), n_entries + 1)),
        columns.ravel(),
        np.column_stack([gains[1:].T, np.ones(len(group))]).ravel(),
        gains[0],
        np.full(len(group), np.inf),
    )
    size = n_entries + n_groups
    every, upper = np.arange(size, dtype=np.int32), np.full(size, np.inf)
    upper[:n_entries] = _MAX_WEIGHT
    highs = load_model(size, rows, integer=False)
    highs.changeColsBounds(size, every, np.zeros(size), upper)
    highs.changeColsCost(size, every, np.concatenate([margins, -np.ones(n_groups)]))
    run(highs)
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return np.zeros(n_entries)
    return np.array(highs.getSolution().col_value[:n_entries])


def _gains_of_switching(
    groups: Groups, vectors: Floats, y: Flags, unmasked: Flags
) -> tuple[np.ndarray, Floats]:
    """Each switch's group, and what the switch gains under each of `vectors`."""
    members, group_of = groups.members, groups.group_of_member()
    held = np.zeros((len(vectors), len(groups.indptr) - 1))
    filled = group_of[y[members]]
    held[:, filled] = vectors[:, members[y[members]]]
    enters = ~y[members] & unmasked[members]
    empties = filled[filled >= groups.n_exact]
    with np.errstate(over="ignore"):
        entering = vectors[:, members[enters]] - held[:, group_of[enters]]
    return np.concatenate([group_of[enters], empties]), np.hstack([entering, -held[:, empties]])
