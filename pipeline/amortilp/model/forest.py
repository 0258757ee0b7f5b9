"""Lazy rows: the exponentially many rows that rule out cycles, which are never written out.

A tree gives every node but the root one head, and has no cycle. A tour gives every city two edges,
and has no cycle once one city is taken out. So both are ordinary rows plus one forest, and several
forests are one, on separate nodes.
"""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Ints


class Forest(NamedTuple):
    """Arcs among which the chosen ones form no cycle, whichever way they point.

    As rows: for every set `S` of nodes, at most `|S| − 1` of the arcs inside `S` are chosen. Arc
    `a` is chosen when `y[variables[a]]` is 1. A named tuple, so kernels can take it.
    """

    variables: Ints
    sources: Ints
    targets: Ints

    @property
    def n_arcs(self) -> int:
        return len(self.variables)

    @property
    def n_nodes(self) -> int:
        return int(max(self.sources.max(initial=-1), self.targets.max(initial=-1))) + 1

    def canonical(self) -> "Forest":
        """The arcs in the order of their variables, and the nodes numbered as they then appear."""
        if not self.n_arcs:
            return NO_FOREST
        order = self.variables.argsort(kind="stable")
        ends = np.column_stack([self.sources[order], self.targets[order]]).ravel()
        _, first, node = np.unique(ends, return_index=True, return_inverse=True)
        renumbered = first.argsort().argsort()[node]
        return Forest(self.variables[order], renumbered[::2].copy(), renumbered[1::2].copy())


NO_FOREST = Forest(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64))
