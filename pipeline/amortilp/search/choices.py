"""Where to split a piece, and what a class learns about that from its searches."""

from typing import Any, NamedTuple

import numpy as np

from amortilp.arrays import Flags, Floats, record_of
from amortilp.compiled import inner
from amortilp.model.activity import NO_ROW
from amortilp.proofs.cases import Cases, aim_above
from amortilp.search.basis import NOWHERE, Basis

RECENT = 16
_INTEGRAL = 1e-6
_SEEN, _LOSS = range(2)

_FIRST_REACH = 2e-4
"""How far below the bound the first floor is, as a share of the scale, in a class with no past."""

_Limits = record_of(work=int, nodes=int, aim=bool, stop=bool)
_State = record_of(
    n_recent=int,
    mean_loss=float,
    mean_gap=float,
    nodes=int,
    root=float,
    branched=int,
    stale=bool,
    fresh=bool,
    too_large=bool,
    growth=float,
    work_before=int,
    last_work=int,
)


class Branching(NamedTuple):
    """What a class keeps because it holds for any scores, and what one search needs.

    Attributes:
        pseudocosts: For each variable and value, how often it was tried, and how much that cost
            the bound for each unit that the variable moved, relative to the instance's scale.
        recent: The latest solutions that took branching to find.
        parents: For a variable that was split on, its value and the LP's at the time.
        limits: What an instance may take, and whether to `aim`. A thread may set `stop`.
        state: `mean_gap` is how far optima have been below the `root` LP, relative to the scale.
            The basis is `stale` if it must start again, and `fresh` if it just has.
    """

    pseudocosts: Floats
    recent: Flags
    parents: Floats
    y: Flags
    limits: Any
    state: Any


def branching_of(n_vars: int) -> Branching:
    learnt = np.zeros((n_vars, 2, 2)), np.empty((RECENT, n_vars), np.bool_)
    scratch = np.empty((n_vars, 2)), np.empty(n_vars, np.bool_)
    return Branching(*learnt, *scratch, np.zeros(1, _Limits), np.zeros(1, _State))


@inner
def aim(cases: Cases, branching: Branching, work: int) -> None:
    """Look only for solutions just under the root's bound, or further down than last time.

    A depth-first search that holds a poor solution spends long on pieces that a good one would
    close at once. Each pass is meant to take a few times the work of the one before.
    """
    state, proof = branching.state[0], cases.state[0]
    scale = proof.positive + abs(state.root)
    if proof.done:
        took = work - state.work_before + 1
        if state.last_work:
            state.growth = 1 + (state.growth - 1) * min(max(3 * state.last_work / took, 0.5), 2.0)
        reach, state.last_work = (state.root - proof.floor) * max(state.growth, 1.1), took
    else:
        reach = scale * (0.6 * state.mean_gap if state.mean_gap else _FIRST_REACH)
        state.growth, state.last_work = 2.0, 0
    state.work_before, floor = work, state.root - reach
    if proof.grain > 0:
        floor = np.nextafter(np.floor(floor / proof.grain) * proof.grain, -np.inf)
    aim_above(cases, floor if 0 < reach < scale else -np.inf)


@inner
def choose_fractional(basis: Basis, branching: Branching) -> int:
    """The variable whose two halves promise to lower the bound most, or `NOWHERE`."""
    costs, mean = branching.pseudocosts, branching.state[0].mean_loss + 1e-12
    best, top = NOWHERE, -1.0
    for slot in range(basis.state[0].n_active):
        variable = basis.basic[slot]
        value = basis.value[variable]
        if _INTEGRAL < value < 1 - _INTEGRAL:
            down = costs[variable, 0, _LOSS] if costs[variable, 0, _SEEN] else mean
            up = costs[variable, 1, _LOSS] if costs[variable, 1, _SEEN] else mean
            promise = (down * value + mean / 100) * (up * (1 - value) + mean / 100)
            if promise > top:
                best, top = variable, promise
    return best


@inner
def choose_any(cases: Cases, basis: Basis, broken: int) -> int:
    """A free variable: the weightiest of a broken row, or else the cheapest to change."""
    rows, best, top = cases.rows, NOWHERE, 0.0
    if broken != NO_ROW:
        for term in range(rows.indptr[broken], rows.indptr[broken + 1]):
            variable = rows.indices[term]
            if cases.low[variable] < cases.high[variable] and abs(rows.coefficients[term]) > top:
                best, top = variable, abs(rows.coefficients[term])
    if best == NOWHERE:
        best = cases.order[cases.state[0].n_fixed]
        for variable in cases.order[cases.state[0].n_fixed :]:
            if abs(basis.price[variable]) < abs(basis.price[best]):
                best = variable
    basis.state[0].work += 50 + 3 * len(cases.order)
    return best


@inner
def learn(cases: Cases, basis: Basis, branching: Branching, variable: int, empty: bool) -> None:
    """Note what fixing `variable` has cost the bound."""
    state, side = branching.state[0], int(cases.low[variable])
    moved, before = abs(side - branching.parents[variable, 0]), branching.parents[variable, 1]
    after = min(cases.state[0].cutoff, before) if empty else basis.state[0].objective
    loss = max(before - after, 0.0) / (moved * (cases.state[0].positive + abs(state.root)))
    if _INTEGRAL < moved < 1 - _INTEGRAL and loss < 1e6:
        cost = branching.pseudocosts[variable, side]
        cost[_SEEN] = min(cost[_SEEN] + 1, 32)
        cost[_LOSS] += (loss - cost[_LOSS]) / cost[_SEEN]
        state.mean_loss += (loss - state.mean_loss) / (32 if state.mean_loss else 1)
