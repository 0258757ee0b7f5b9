"""A class as the proofs see it: its groups, and the rows that couple them."""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Flags
from amortilp.model.canonical import EquivalenceClass
from amortilp.model.rows import Rows
from amortilp.proofs.groups import Groups, split_rows
from amortilp.proofs.tightening import tighten


class Relaxation(NamedTuple):
    """Every feasible `y` respects `groups` and satisfies `coupling`, with no tolerance.

    `allowed` flags the variables that are in a group; the constraints force the others to 0.
    """

    groups: Groups
    coupling: Rows
    allowed: Flags


def relaxation_of(
    equivalence_class: EquivalenceClass, for_groups: Flags | None = None
) -> Relaxation:
    """`for_groups` flags the rows that groups may be taken from; by default, all."""
    n_vars, rows = equivalence_class.n_vars, equivalence_class.rows
    if for_groups is None:
        groups, couples = split_rows(n_vars, rows)
    else:
        couples = ~for_groups
        groups, couples[for_groups] = split_rows(n_vars, rows.take(np.flatnonzero(for_groups)))
    allowed = np.zeros(n_vars, np.bool_)
    allowed[groups.members] = True
    return Relaxation(groups, tighten(rows, couples, allowed), allowed)
