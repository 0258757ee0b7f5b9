"""Branch and bound, depth first. It steers a proof by cases, and decides nothing by itself."""

import numpy as np

from amortilp.arrays import Codes, Flags, Floats, Ints
from amortilp.compiled import inner, kernel, unsigned
from amortilp.lending import lend
from amortilp.model.activity import NO_ROW
from amortilp.proofs.cases import Cases, begin, close, close_corner, is_proved, offer, split
from amortilp.proofs.pool import Pool
from amortilp.search.basis import NOWHERE, Basis, follow_box, restart
from amortilp.search.choices import RECENT, Branching, aim, choose_any, choose_fractional, learn
from amortilp.search.separation import Separation, add_broken_rows, drop_rows
from amortilp.search.simplex import EMPTY, OPTIMAL, TOO_LARGE, optimize

UNDECIDED, SOLVED, INFEASIBLE = range(3)

_MAX_AGE = 5000
"""Pivots after which the inverse has gathered enough rounding error to be worth starting again."""

_UP_FIRST = 0.2
"""From this value on, a variable is tried at 1 first, which reaches a solution sooner."""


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
    cases, pool = lend(own_cases), lend(own_pool)
    basis, branching = lend(own_basis), lend(own_branching)
    state, limits = branching.state[0], branching.limits[0]
    for position in range(len(instances)):
        start, end = offsets[instances[position]], offsets[instances[position] + 1]
        begin(cases, scores[start:end])
        for solution in range(len(known)):
            offer(cases, known[solution])
        basis.state[0].work = state.nodes = 0
        state.branched, state.stale, state.too_large = NOWHERE, True, False
        while _goes_on(cases, basis, branching):
            if separation is not None and (state.nodes == 0 or separation.state[0].full):
                drop_rows(separation, pool)
                state.stale = True
            state.fresh, state.stale = state.stale, False
            if state.fresh or basis.state[0].age > _MAX_AGE:
                restart(basis, cases, pool)
            else:
                follow_box(basis, cases)
            ending, n_rows = optimize(basis, cases, pool, limits)
            if separation is not None:
                while ending == OPTIMAL and add_broken_rows(separation, cases, pool, basis):
                    ending, n_rows = optimize(basis, cases, pool, limits)
            state.too_large = ending == TOO_LARGE
            if not state.too_large:
                _close_or_split(cases, pool, basis, branching, ending, n_rows)
        verdicts[position] = _conclude(cases, branching, chosen[start:end])
        work[position] = basis.state[0].work
        most_work -= work[position]
        if most_work < 0:
            return position + 1
    return len(instances)


@inner
def _goes_on(cases: Cases, basis: Basis, branching: Branching) -> bool:
    """Whether there is a piece, and budget, left. A pass that aimed too high is done again."""
    state, limits, proof = branching.state[0], branching.limits[0], cases.state[0]
    spent = basis.state[0].work > limits.work or state.nodes >= limits.nodes
    if spent or limits.stop or state.too_large:
        return False
    if proof.done and proof.floor > proof.enough:
        aim(cases, branching, basis.state[0].work)
        state.branched = NOWHERE
    return not proof.done


@inner
def _close_or_split(
    cases: Cases, pool: Pool, basis: Basis, branching: Branching, ending: int, n_rows: int
) -> None:
    """Act on the present piece's LP, which ended so and priced `n_rows` rows."""
    state, proof, lp = branching.state[0], cases.state[0], basis.state[0]
    state.nodes += 1
    if state.nodes == 1:
        state.root = lp.objective
    elif state.branched != NOWHERE:
        learn(cases, basis, branching, state.branched, ending == EMPTY)
    variable, broken = NOWHERE, NO_ROW
    if ending == OPTIMAL:
        variable = choose_fractional(basis, branching)
        if variable == NOWHERE or (state.nodes == 1 and state.n_recent):
            _propose(cases, basis, branching, variable == NOWHERE)
            broken = offer(cases, branching.y)
            lp.work += len(cases.rows.indices) + 2 * len(branching.y)
        if state.nodes == 1 and branching.limits[0].aim and lp.objective > proof.cutoff:
            aim(cases, branching, lp.work)

    closed = False
    if variable == NOWHERE or _may_narrow(cases, basis):
        closed = close(cases, pool, basis.active[:n_rows], basis.line[:n_rows], ending == EMPTY)
        mean_length = pool.rows.indptr[pool.n_rows[0]] // max(pool.n_rows[0], 1)
        lp.work += 50 + 2 * len(branching.y) + n_rows * mean_length
    if not closed and variable == NOWHERE:
        if not state.fresh and (ending != OPTIMAL or lp.objective <= proof.cutoff):
            state.branched, state.stale = NOWHERE, True  # The check disagrees: rounding built up.
            return
        closed = close_corner(cases, broken, branching.y)
    if closed:
        state.branched = NOWHERE if proof.done else cases.order[proof.n_fixed - 1]
        return
    state.branched = choose_any(cases, basis, broken) if variable == NOWHERE else variable
    value = basis.value[state.branched]
    branching.parents[state.branched, 0], branching.parents[state.branched, 1] = value, lp.objective
    split(cases, state.branched, value < 0.5 if variable == NOWHERE else value > _UP_FIRST)


@inner
def _conclude(cases: Cases, branching: Branching, y: Flags) -> int:
    """Leave the best solution in `y`, keep what may help later searches, and give the verdict."""
    state, proof = branching.state[0], cases.state[0]
    if proof.n_found == 0:
        return INFEASIBLE if is_proved(cases) else UNDECIDED
    best, recent = cases.solutions[0], branching.recent[state.n_recent % RECENT]
    for variable in range(len(y)):
        y[variable] = recent[variable] = best[variable]
    state.n_recent += state.nodes > 1
    if not is_proved(cases):
        return UNDECIDED
    gap = (state.root - cases.values[proof.n_found - 1]) / (proof.positive + abs(state.root))
    if state.nodes > 1 and 0 < gap < 1:
        state.mean_gap += (gap - state.mean_gap) / (8 if state.mean_gap else 1)
    return SOLVED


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
    for solution in range(0 if integral else min(branching.state[0].n_recent, RECENT)):
        value = 0.0
        for variable in range(len(y)):
            value += cases.scores[variable] * recent[solution, variable]
        if value > top:
            best, top = solution, value
    x, known = basis.value, recent[best]
    for variable in range(len(y)):
        y[variable] = x[variable] > 0.5 if integral else known[variable]
