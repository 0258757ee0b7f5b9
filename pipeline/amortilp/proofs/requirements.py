"""What follows when some variables must be 1."""

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.compiled import kernel
from amortilp.proofs.groups import Groups


@kernel
def mask_rivals(
    groups: Groups, instances: Ints, offsets: Ints, scores: Floats, required: Flags, possible: Flags
) -> None:
    """Mask the rest of each required variable's group, which no solution can then select.

    An instance is not `possible` if a required variable ends up masked, or is in no group.
    """
    for position, instance in enumerate(instances):
        start, missing = offsets[instance], 0
        for place in range(start, offsets[instance + 1]):
            missing += required[place]
        for group in range(len(groups.indptr) - 1):
            members = groups.members[groups.indptr[group] : groups.indptr[group + 1]]
            for variable in members:
                if required[start + variable] and scores[start + variable] > -np.inf:
                    missing -= 1
                    for rival in members:
                        if rival != variable:
                            scores[start + rival] = -np.inf
        possible[position] = missing == 0


@kernel
def meet(instances: Ints, offsets: Ints, chosen: Flags, required: Flags, met: Flags) -> None:
    """Whether each instance's solution selects all that it must."""
    for position, instance in enumerate(instances):
        missed = False
        for place in range(offsets[instance], offsets[instance + 1]):
            missed |= required[place] & ~chosen[place]
        met[position] = not missed
