"""Structures that come once. Finding their classes would cost more than proving their answers."""

from weakref import WeakSet

import numpy as np

from amortilp.arrays import Ints
from amortilp.engine.worksheet import Worksheet
from amortilp.model.definition import Definition
from amortilp.search.branching import INFEASIBLE, UNDECIDED
from amortilp.search.one_off import prove_one_offs

Groups = list[tuple[Definition, Ints]]

_FEW_INSTANCES = 3
_MAX_SIZE = 5_000
_LEAST_STRUCTURES, _LEAST_SHARE = 16, 0.25
"""Fewer are not worth a kernel of their own."""

_MOST_WORK = 300_000
"""About twice what preparing a class takes. An instance that needs more gets its class."""

_AT_ONCE = 200


class OneOffs:
    def __init__(self) -> None:
        self._seen: WeakSet[Definition] = WeakSet()

    def answer(self, sheet: Worksheet, step: int) -> Groups:
        """Search the small structures that are new and have few instances. Return what is left."""
        if len(sheet.groups) < _LEAST_STRUCTURES or sheet.k > 1 or len(sheet.required):
            return sheet.groups
        rare: Groups = []
        left: Groups = []
        for group in sheet.groups:
            (rare if self._is_rare(*group) else left).append(group)
        if len(rare) < max(_LEAST_STRUCTURES, _LEAST_SHARE * len(sheet.step)):
            return sheet.groups
        self._seen.update(definition for definition, _ in rare)
        # A short first slice shows whether such instances are cheap enough for this to pay.
        size = _LEAST_STRUCTURES
        while rare:
            tried, rare = rare[:size], rare[size:]
            undecided = _search(sheet, tried, step)
            left += undecided
            if len(undecided) > len(tried) / 2:
                break
            size = _AT_ONCE
        return left + rare

    def _is_rare(self, definition: Definition, instances: Ints) -> bool:
        rows = definition.rows
        return (
            0 < len(instances) <= _FEW_INSTANCES
            and definition.n_vars + len(rows.lower) + len(rows.indices) <= _MAX_SIZE
            and not definition.forest.n_arcs
            and definition not in self._seen
        )


def _search(sheet: Worksheet, groups: Groups, step: int) -> Groups:
    instances = np.concatenate([instances for _, instances in groups])
    structures = np.arange(len(groups)).repeat([len(instances) for _, instances in groups])
    all_rows = [definition.rows for definition, _ in groups]
    verdicts = prove_one_offs(all_rows, structures, instances, *sheet.arrays, _MOST_WORK)
    sheet.step[instances] = step
    sheet.mark_infeasible(instances[verdicts == INFEASIBLE])
    undecided = verdicts == UNDECIDED
    return [
        (groups[structure][0], instances[undecided & (structures == structure)])
        for structure in np.unique(structures[undecided]).tolist()
    ]
