"""The state of a simplex method that keeps only the rows which are at a bound.

Variables and rows share one numbering: row `r` is number `n_vars + r`, and its value is its
activity. As many variables are basic as rows are active, and the square matrix between the two is
held as its dense inverse. A row that is never broken therefore costs no more than its upkeep.
"""

from typing import Any, NamedTuple

import numpy as np

from amortilp.arrays import Floats, Ints, record_of
from amortilp.compiled import inner, unsigned
from amortilp.proofs.cases import Cases
from amortilp.proofs.columns import Transpose, fill_columns
from amortilp.proofs.pool import Pool

NOWHERE = -1
NEGLIGIBLE = 1e-11
FEASIBLE = 1e-9

_State = record_of(
    n_active=int, n_rows=int, n_watched=int, n_fixed=int, age=int, work=int, objective=float
)


class Basis(NamedTuple):
    """Every reduced score and multiplier always has the sign that its bound calls for.

    Attributes:
        value, low, high: For each variable and row.
        price: A variable's reduced score, or a row's multiplier. A fixed variable's may be stale.
        direction: The way that a nonbasic variable or an active row can leave its bound, or 0.
        slot: Where a variable is in `basic`, or a row in `active`; or `NOWHERE`.
        target: The bound at which each active row is held.
        watched: Rows that have been broken, which are looked at before the others.
        rates, listed: How fast what leaves changes with each variable and row, and a list of
            those for which that is not 0. Between pivots all rates are 0.
        line, column, ratios: Scratch.
        state: `n_active` rows are active. `n_rows` of the pool and `n_fixed` of the proof's
            variables have been taken in. `age` counts the pivots since a restart. A unit of `work`
            is about a nanosecond.
        inverse: A line for each basic variable and a column for each active row.
    """

    columns: Transpose
    value: Floats
    low: Floats
    high: Floats
    price: Floats
    direction: Floats
    slot: Ints
    basic: Ints
    active: Ints
    target: Floats
    watched: Ints
    line: Floats
    column: Floats
    rates: Floats
    listed: Ints
    ratios: Floats
    state: Any
    inverse: Floats


def basis_of(n_vars: int, pool: Pool, most_active: int) -> Basis:
    """A basis for a pool, with no room yet for its inverse."""
    n_rows, n_terms = len(pool.sizes), len(pool.rows.indices)
    n, size, empty = n_vars + n_rows, most_active + 1, np.empty
    return Basis(
        columns=Transpose(empty(n_vars + 2, int), empty(n_terms, int), empty(n_terms)),
        value=empty(n),
        low=empty(n),
        high=empty(n),
        price=empty(n),
        direction=empty(n),
        slot=empty(n, int),
        basic=empty(size, int),
        active=empty(size, int),
        target=empty(size),
        watched=empty(n_rows + 1, int),
        line=empty(size),
        column=empty(size),
        rates=np.zeros(n),
        listed=empty(n + 1, int),
        ratios=empty((n + 1, 2)),
        state=np.zeros(1, _State),
        inverse=empty((0, 0)),
    )


@inner
def restart(basis: Basis, cases: Cases, pool: Pool) -> None:
    """Put every variable at the bound that its score prefers, which is optimal with no rows."""
    state, n_vars = basis.state[0], len(cases.scores)
    if state.n_rows != pool.n_rows[0] or state.n_rows == 0:
        fill_columns(pool.rows, pool.n_rows[0], basis.columns)
    state.n_rows, state.n_fixed, state.objective = pool.n_rows[0], cases.state[0].n_fixed, 0.0
    state.n_active = state.n_watched = state.age = 0
    _begin_rows(basis, pool, n_vars, 0)
    value, low, high, price = basis.value, basis.low, basis.high, basis.price
    scores, box_low, box_high, slot, direction = (
        cases.scores,
        cases.low,
        cases.high,
        basis.slot,
        basis.direction,
    )
    for variable in range(n_vars):
        value[variable], price[variable], slot[variable] = 0.0, scores[variable], NOWHERE
    for variable in range(n_vars):
        low[variable], high[variable] = box_low[variable], box_high[variable]
    for variable in range(n_vars):
        room = high[variable] - low[variable]
        direction[variable] = -room if price[variable] > 0 else room
    for variable in range(n_vars):
        if (high[variable] if price[variable] > 0 else low[variable]) > 0:
            move(basis, scores, variable, 1.0)
    state.work += 3 * (n_vars + state.n_rows)


@inner
def take_in_rows(basis: Basis, cases: Cases, pool: Pool) -> None:
    """Catch up with rows that have been added to the pool."""
    state, n_vars, rows = basis.state[0], len(cases.scores), pool.rows
    _begin_rows(basis, pool, n_vars, state.n_rows)
    for row in range(state.n_rows, pool.n_rows[0]):
        for term in range(rows.indptr[row], rows.indptr[row + 1]):
            basis.value[n_vars + row] += rows.coefficients[term] * basis.value[rows.indices[term]]
    state.n_rows = pool.n_rows[0]
    fill_columns(rows, state.n_rows, basis.columns)
    state.work += 3 * rows.indptr[state.n_rows]


@inner
def follow_box(basis: Basis, cases: Cases) -> None:
    """Catch up with the proof's piece, after one split, closing or narrowing."""
    state, n_vars, (starts, rows, coefficients) = basis.state[0], len(cases.scores), basis.columns
    was, now = state.n_fixed, cases.state[0].n_fixed
    for place in range(was if now > was else max(now - 1, 0), max(was, now)):
        variable = cases.order[place]
        if place >= now and basis.slot[variable] == NOWHERE:
            price = cases.scores[variable]
            for term in range(unsigned(starts[variable]), unsigned(starts[variable + 1])):
                price -= basis.price[unsigned(n_vars + rows[term])] * coefficients[term]
            basis.price[variable] = price
        _follow(basis, cases, variable)
    state.n_fixed = now
    state.work += 10 * abs(was - now)
    restore(basis, cases.scores)


@inner
def move(basis: Basis, scores: Floats, variable: int, change: float) -> None:
    """Change a variable's value, and with it the objective and the activities."""
    state, n_vars, (starts, rows, coefficients) = basis.state[0], len(scores), basis.columns
    value = basis.value
    value[variable] += change
    state.objective += scores[variable] * change
    state.work += 5 + starts[variable + 1] - starts[variable]
    for term in range(unsigned(starts[variable]), unsigned(starts[variable + 1])):
        value[unsigned(n_vars + rows[term])] += coefficients[term] * change


@inner
def restore(basis: Basis, scores: Floats) -> None:
    """Move the basic variables so that every active row is back at its bound."""
    size, n_vars, n_off = basis.state[0].n_active, len(scores), 0
    value, target, active, inverse, changes = (
        basis.value,
        basis.target,
        basis.active,
        basis.inverse,
        basis.column,
    )
    for slot in range(size):
        changes[slot] = 0.0
    for row_slot in range(size):
        off = target[row_slot] - value[unsigned(n_vars + active[row_slot])]
        if abs(off) > NEGLIGIBLE:
            n_off += 1
            for slot in range(size):
                changes[slot] += inverse[slot, row_slot] * off
    for slot in range(size if n_off else 0):
        if abs(changes[slot]) > NEGLIGIBLE / 1000:
            move(basis, scores, basis.basic[slot], changes[slot])
    basis.state[0].work += size * (2 + n_off)


@inner
def _begin_rows(basis: Basis, pool: Pool, n_vars: int, first: int) -> None:
    """Take in the pool's rows from `first` on, as inactive and with no activity."""
    value, price, direction = basis.value[n_vars:], basis.price[n_vars:], basis.direction[n_vars:]
    low, high, slot = basis.low[n_vars:], basis.high[n_vars:], basis.slot[n_vars:]
    lower, upper, end = pool.rows.lower, pool.rows.upper, unsigned(pool.n_rows[0])
    for row in range(unsigned(first), end):
        value[row] = price[row] = direction[row] = 0.0
    for row in range(unsigned(first), end):
        low[row], high[row], slot[row] = lower[row], upper[row], NOWHERE


@inner
def _follow(basis: Basis, cases: Cases, variable: int) -> None:
    """Take a variable's bounds from the proof. Unless it is basic, put it at the better one."""
    low, high = cases.low[variable], cases.high[variable]
    basis.low[variable], basis.high[variable] = low, high
    if basis.slot[variable] == NOWHERE:
        at_high = basis.price[variable] > 0
        basis.direction[variable] = low - high if at_high else high - low
        change = (high if at_high else low) - basis.value[variable]
        if change != 0:
            move(basis, cases.scores, variable, change)
