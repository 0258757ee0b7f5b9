"""Splits what is left of an instance, once one solution is taken out, into instances with masks."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.proofs.groups import Groups


def pieces_without(groups: Groups, scores: Floats, y: Flags) -> Floats:
    """A row of scores for each piece. Every group must need exactly one member.

    Any other solution differs from `y` in some first group. That group's piece masks `y`'s choice
    there, and all but `y`'s choice in the groups before. So each is in exactly one piece.
    """
    group = np.full(len(scores), len(groups.indptr))
    group[groups.members] = groups.group_of_member()
    others = groups.members[(scores[groups.members] > -np.inf) & ~y[groups.members]]
    first = np.unique(group[others])[:, None]
    return np.where(np.where(y, group == first, group < first), -np.inf, scores)
