"""Chu-Liu-Edmonds, with the prices that prove its tree, and subgradient steps for other rules.

Every node takes its best entering arc. A cycle is merged into one set, whose entering arcs are
worth what they gain over the arc that they would displace. The set's price is what its best one
still loses.
"""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.compiled import inner, kernel, unsigned
from amortilp.model.cycles import leader_of
from amortilp.model.forest import Forest
from amortilp.proofs.closed_form import ClosedForm
from amortilp.proofs.forests import Claim, prices_prove
from amortilp.proofs.groups import Groups
from amortilp.proofs.multipliers import MULTIPLIER, STEP, adjust_scores
from amortilp.proofs.tolerance import positive_sum
from amortilp.search.heads import NO_NODE, Heads
from amortilp.search.stepping import first_step, step_multipliers

_NONE = -1


class Merging(NamedTuple):
    """Room for the search. A unit is a node, the root, or a set that was merged later.

    Attributes:
        worth, arc: For each unit and node, the best arc from that node into the unit: what it is
            worth, and its place among the groups' members.
        source: The node from which each unit takes its arc; `_NONE` if it takes none.
        parent: The set that each unit was merged into.
        outermost, joined: Leaders of the units that were merged, and of the nodes joined by arcs.
        group: The group of each member.
    """

    worth: Floats
    arc: Ints
    source: Ints
    parent: Ints
    outermost: Ints
    joined: Ints
    group: Ints


def room_for(forest: Forest, groups: Groups) -> tuple[Merging, Claim]:
    n = forest.n_nodes
    source, parent, outermost, joined = np.empty((4, 2 * n + 1), np.int64)
    worth, arc = np.empty((2 * n + 1, n + 1)), np.empty((2 * n + 1, n + 1), np.int64)
    picks, leaders = np.empty(len(groups.indptr) - 1, np.int64), np.empty(n, np.int64)
    return (
        Merging(worth, arc, source, parent, outermost, joined, groups.group_of_member()),
        Claim(picks, np.empty((n, n), np.bool_), np.empty(n), np.empty((n, n)), leaders),
    )


@kernel
def prove_each_tree(
    form: ClosedForm,
    forest: Forest,
    heads: Heads,
    room: Merging,
    claim: Claim,
    rounds: int,
    instances: Ints,
    offsets: Ints,
    scores: Floats,
    chosen: Flags,
    left: Ints,
) -> int:
    """Try these instances of a batch. List those `left`, and count them."""
    n_left = 0
    for instance in instances:
        start, end = offsets[instance], offsets[instance + 1]
        own, y = scores[start:end], chosen[start:end]
        left[n_left] = instance
        n_left += not _prove_tree(form, forest, heads, room, claim, rounds, own, y)
    return n_left


@inner
def _prove_tree(
    form: ClosedForm,
    forest: Forest,
    heads: Heads,
    room: Merging,
    claim: Claim,
    rounds: int,
    scores: Floats,
    y: Flags,
) -> bool:
    for row in range(len(form.coupling.lower)):
        form.duals[MULTIPLIER, row] = form.duals[STEP, row] = 0.0
    first = 0.0
    for round_ in range(rounds):
        if round_ == 1:
            first = first_step(scores, positive_sum(scores))
        if round_ > 0:
            step_multipliers(form.coupling, form.duals, first)
            adjust_scores(form.coupling, scores, form.duals, form.adjusted)
        _enter_arcs(form.groups, heads, form.adjusted if round_ else scores, room, claim)
        if not _merge_cycles(heads, room, claim, form.groups):
            return False
        if prices_prove(form, forest, claim, scores, y):
            return True
    return False


@inner
def _enter_arcs(groups: Groups, heads: Heads, scores: Floats, room: Merging, claim: Claim) -> None:
    """Fill in the nodes' entering arcs. A group that gives no node its head picks its best."""
    worth, n_nodes = room.worth, len(claim.leaders)
    for unit in range(len(room.source)):
        room.source[unit] = room.parent[unit] = _NONE
        room.outermost[unit] = room.joined[unit] = unit
    for group, node in enumerate(heads.node_of_group):
        start, end = groups.indptr[group], groups.indptr[group + 1]
        if node == NO_NODE:
            top, claim.picks[group] = -np.inf if group < groups.n_exact else 0.0, _NONE
            for place in range(start, end):
                if scores[groups.members[place]] > top:
                    top, claim.picks[group] = scores[groups.members[place]], place - start
            continue
        for source in range(n_nodes + 1):
            worth[node, source] = -np.inf
        into, arcs = worth[node], room.arc[node]
        for place in range(unsigned(start), unsigned(end)):
            source, score = unsigned(heads.source[place]), scores[unsigned(groups.members[place])]
            if score > into[source]:
                into[source], arcs[source] = score, place
        into[node] = -np.inf


@inner
def _merge_cycles(heads: Heads, room: Merging, claim: Claim, groups: Groups) -> bool:
    """Give every node a head and fill in the claim. False if some nodes cannot be entered."""
    n_nodes, n_sets = len(claim.leaders), 0
    for node in heads.node_of_group:
        unit = node
        while unit != NO_NODE:
            source, top = _NONE, -np.inf
            for other in range(n_nodes + 1):
                if room.worth[unit, other] > top:
                    source, top = other, room.worth[unit, other]
            if source == _NONE:
                return False
            room.source[unit] = source
            if unit > n_nodes:
                claim.prices[n_sets - 1] = -top
            ours, theirs = leader_of(room.joined, node), leader_of(room.joined, source)
            if ours != theirs:
                room.joined[ours] = theirs
                break
            _merge(room, unit, n_nodes + 1 + n_sets, claim.sets[n_sets])
            unit, n_sets = n_nodes + 1 + n_sets, n_sets + 1
    if n_sets < n_nodes:
        claim.prices[n_sets] = -1.0
    _open_sets(heads, room, claim, groups, n_nodes + n_sets)
    return True


@inner
def _merge(room: Merging, unit: int, merged: int, inside: Flags) -> None:
    """Merge the cycle through `unit`, and flag its nodes."""
    worth, arcs = room.worth[merged], room.arc[merged]
    for other in range(len(worth)):
        worth[other] = -np.inf
    while unit != merged:
        source = room.source[unit]
        own_worth, own_arcs = room.worth[unit], room.arc[unit]
        taken = own_worth[source]
        for other in range(len(worth)):
            gain = own_worth[other] - taken
            better = gain > worth[other]
            arcs[other] = own_arcs[other] if better else arcs[other]
            worth[other] = gain if better else worth[other]
        room.parent[unit] = room.outermost[unit] = merged
        unit = leader_of(room.outermost, source)
    for node in range(len(inside)):
        inside[node] = leader_of(room.outermost, node) == merged
        if inside[node]:
            worth[node] = -np.inf


@inner
def _open_sets(heads: Heads, room: Merging, claim: Claim, groups: Groups, last: int) -> None:
    """From the last set back: a unit's arc displaces those of the units inside that it enters."""
    for unit in range(last, -1, -1):
        if room.source[unit] != _NONE:
            place = room.arc[unit, room.source[unit]]
            group = room.group[place]
            claim.picks[group] = place - groups.indptr[group]
            entered = heads.node_of_group[group]
            while entered != unit:
                room.source[entered], entered = _NONE, room.parent[entered]
