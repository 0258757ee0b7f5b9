"""Branch and bound, depth first. It steers a proof by cases, and decides nothing by itself."""

from typing import Any, NamedTuple

import numpy as np

from amortilp.arrays import Codes, Flags, Floats, Ints, record_of
from amortilp.compiled import inner, kernel, unsigned
from amortilp.lending import lend
from amortilp.model.activity import NO_ROW
from amortilp.proofs.cases import Cases, begin, close, close_corner, is_proved, offer, split
from amortilp.proofs.pool import Pool
from amortilp.search.basis import NOWHERE, Basis, follow_box, restart
from amortilp.search.separation import Separation, add_broken_rows, drop_rows
from amortilp.search.simplex import EMPTY, OPTIMAL, TOO_LARGE, optimize

UNDECIDED, SOLVED, INFEASIBLE = range(3)

_INTEGRAL = 1e-6
_RECENT = 16
_MAX_AGE = 5000
"""Pivots after which the inverse has gathered enough rounding error to be worth starting again."""

_SEEN, _LOSS = range(2)
_Limits = record_of(work=int, nodes=int, floor=float, stop=bool)
_State = record_of(n_recent=int, nodes=int, mean_loss=float, root=float, too_large=bool)


class Branching(NamedTuple):
    """What a class learns from its searches, which holds for any scores, and what one needs.

    Attributes:
        pseudocosts: For each variable and value, how often it was tried, and how much that cost
            the bound for each unit that the variable moved, relative to the instance's scale.
        recent: The latest solutions that took branching to find.
        parents: For a variable that was split on, its value and the LP's at the time.
        limits: What an instance may take, and the proof's floor. `stop` may be set by a thread.
    """

    pseudocosts: Floats
    recent: Flags
    parents: Floats
    y: Flags
    limits: Any
    state: Any


def branching_of(n_vars: int) -> Branching:
    learnt = np.zeros((n_vars, 2, 2)), np.empty((_RECENT, n_vars), np.bool_)
    scratch = np.empty((n_vars, 2)), np.empty(n_vars, np.bool_)
    return Branching(*learnt, *scratch, np.zeros(1, _Limits), np.zeros(1, _State))


@kernel
def prove_each(
    own_cases: Cases,
    own_pool: Pool,
    own_basis: Basis,
    own_branching: Branching,
    separation: Separation | None,
    known: Flags,
    instances: Ints,
    offsets: Ints,
    scores: Floats,
    chosen: Flags,
    verdicts: Codes,
    work: Ints,
    most_work: int,
) -> int:
    """Search these instances of a batch, each starting from the `known` solutions.

    Notes each one's verdict and work. Stops after about `most_work`, and counts those searched.
    """
    cases, pool, basis, branching = (
        lend(own_cases),
        lend(own_pool),
        lend(own_basis),
        lend(own_branching),
    )
    state, proof = branching.state[0], cases.state[0]
    for position in range(len(instances)):
        start, end = offsets[instances[position]], offsets[instances[position] + 1]
        basis.state[0].work = 0
        begin(cases, scores[start:end], branching.limits[0].floor)
        _search(cases, pool, basis, branching, separation, known)
        verdicts[position], work[position] = UNDECIDED, basis.state[0].work
        if is_proved(cases):
            verdicts[position] = SOLVED if proof.n_found else INFEASIBLE
        if proof.n_found:
            recent = branching.recent[state.n_recent % _RECENT]
            for variable in range(end - start):
                chosen[start + variable] = recent[variable] = cases.solutions[0, variable]
            state.n_recent += state.nodes > 1
        most_work -= work[position]
        if most_work < 0:
            return position + 1
    return len(instances)


@inner
def _search(
    cases: Cases,
    pool: Pool,
    basis: Basis,
    branching: Branching,
    separation: Separation | None,
    known: Flags,
) -> None:
    state, limits, proof, lp = (
        branching.state[0],
        branching.limits[0],
        cases.state[0],
        basis.state[0],
    )
    for solution in range(len(known)):
        offer(cases, known[solution])
    state.nodes, branched, stale, fresh = 0, NOWHERE, True, True
    while not (proof.done or limits.stop) and lp.work <= limits.work and state.nodes < limits.nodes:
        if separation is not None and (state.nodes == 0 or separation.state[0].full):
            drop_rows(separation, pool)
            stale = True
        if stale or lp.age > _MAX_AGE:
            restart(basis, cases, pool)
        else:
            follow_box(basis, cases)
        fresh, stale = stale, False
        ending, n_rows = optimize(basis, cases, pool, limits)
        if separation is not None:
            while ending == OPTIMAL and add_broken_rows(separation, cases, pool, basis):
                ending, n_rows = optimize(basis, cases, pool, limits)
        state.too_large = ending == TOO_LARGE
        if state.too_large:
            return
        if state.nodes == 0:
            state.root = lp.objective
        state.nodes += 1
        if branched != NOWHERE:
            _learn(cases, basis, branching, branched, ending == EMPTY)
        variable, broken = NOWHERE, NO_ROW
        if ending == OPTIMAL:
            variable = _choose_fractional(basis, branching)
            if variable == NOWHERE or (state.nodes == 1 and state.n_recent):
                _propose(cases, basis, branching, variable == NOWHERE)
                broken = offer(cases, branching.y)
                lp.work += len(cases.rows.indices) + 2 * len(branching.y)

        closed = False
        if variable == NOWHERE or _may_narrow(cases, basis):
            closed = close(cases, pool, basis.active[:n_rows], basis.line[:n_rows], ending == EMPTY)
            lp.work += 50 + 2 * len(branching.y) + n_rows * _mean_length(pool)
        if not closed and variable == NOWHERE:
            if not fresh and (ending != OPTIMAL or lp.objective <= proof.cutoff):
                branched, stale = NOWHERE, True  # The check disagrees, so rounding has built up.
                continue
            closed = close_corner(cases, broken, branching.y)
        if closed:
            branched = cases.order[proof.n_fixed - 1] if proof.n_fixed else NOWHERE
            continue
        value = variable != NOWHERE and basis.value[variable] > _UP
        if variable == NOWHERE:
            variable = _choose_any(cases, basis, broken)
            value = basis.value[variable] < 0.5
        branching.parents[variable, 0], branching.parents[variable, 1] = (
            basis.value[variable],
            lp.objective,
        )
        split(cases, variable, value)
        branched = variable


_UP = 0.3


@inner
def _mean_length(pool: Pool) -> int:
    return pool.rows.indptr[pool.n_rows[0]] // max(pool.n_rows[0], 1)


@inner
def _may_narrow(cases: Cases, basis: Basis) -> bool:
    """Whether the LP's prices would fix a variable, which is worth having them checked."""
    room = basis.state[0].objective - cases.state[0].cutoff
    n_fixed, count = cases.state[0].n_fixed, 0
    for place in range(n_fixed, len(cases.order) if room < np.inf else 0):
        count += abs(basis.price[unsigned(cases.order[place])]) > room
    basis.state[0].work += len(cases.order) - n_fixed
    return count > 0 or room <= 0


@inner
def _propose(cases: Cases, basis: Basis, branching: Branching, integral: bool) -> None:
    """Put the LP's solution in `branching.y`, or if it is fractional the best recent one."""
    y, recent, best, top = branching.y, branching.recent, 0, -np.inf
    for solution in range(0 if integral else min(branching.state[0].n_recent, _RECENT)):
        value = 0.0
        for variable in range(len(y)):
            value += cases.scores[variable] * recent[solution, variable]
        if value > top:
            best, top = solution, value
    for variable in range(len(y)):
        y[variable] = basis.value[variable] > 0.5 if integral else recent[best, variable]


@inner
def _choose_fractional(basis: Basis, branching: Branching) -> int:
    """The variable whose two halves promise to lower the bound most, or `NOWHERE`."""
    costs, mean = branching.pseudocosts, branching.state[0].mean_loss + 1e-12
    best, top = NOWHERE, -1.0
    for slot in range(basis.state[0].size):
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
def _choose_any(cases: Cases, basis: Basis, broken: int) -> int:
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
def _learn(cases: Cases, basis: Basis, branching: Branching, variable: int, empty: bool) -> None:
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
