"""Whether a solution keeps to its lazy rows."""

from amortilp.arrays import Flags, Ints
from amortilp.compiled import kernel
from amortilp.model.forest import Forest


@kernel
def closes_cycle(forest: Forest, y: Flags, leaders: Ints) -> bool:
    """Whether the arcs that `y` chooses hold a cycle. `leaders` is room for a number a node."""
    for node in range(len(leaders)):
        leaders[node] = node
    for arc in range(len(forest.variables)):
        if y[forest.variables[arc]]:
            source = leader_of(leaders, forest.sources[arc])
            target = leader_of(leaders, forest.targets[arc])
            if source == target:
                return True
            leaders[source] = target
    return False


@kernel
def leader_of(leaders: Ints, node: int) -> int:
    """The node that stands for all those joined to `node`."""
    while leaders[node] != node:
        leaders[node] = leaders[leaders[node]]
        node = leaders[node]
    return node
