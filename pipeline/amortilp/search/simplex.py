"""A bounded dual simplex method. Each pivot mends one broken bound, and lowers the objective."""

from typing import Any

from amortilp.compiled import inner, unsigned
from amortilp.proofs.cases import Cases
from amortilp.proofs.pool import Pool
from amortilp.search.basis import NEGLIGIBLE, NOWHERE, Basis, move, restore
from amortilp.search.entering import cheapest_way, find_rates
from amortilp.search.leaving import most_broken

OPTIMAL, CUT_OFF, EMPTY, STUCK, TOO_LARGE = range(5)


@inner
def optimize(basis: Basis, cases: Cases, pool: Pool, limits: Any) -> tuple[int, int]:
    """Pivot until the LP is solved, or is worth no more than the proof's cutoff.

    Returns how it ended, and a count of rows for `close`. The rows are then first in
    `basis.active`, and their multipliers in `basis.line`. For `EMPTY` those are a ray.
    """
    state, n_vars, ending = basis.state[0], len(cases.scores), STUCK
    for _ in range(50 + 4 * (n_vars + state.n_rows)):
        if state.objective <= cases.state[0].cutoff:
            ending = CUT_OFF
            break
        leaving = most_broken(basis, pool, n_vars)
        if leaving == NOWHERE or state.work > limits.work or limits.stop:
            ending = OPTIMAL if leaving == NOWHERE else STUCK
            break
        if leaving >= n_vars and state.n_active == len(basis.active) - 1:
            return TOO_LARGE, 0
        rises = basis.value[leaving] < basis.low[leaving]
        sign, bound = (1.0, basis.low[leaving]) if rises else (-1.0, basis.high[leaving])
        n_listed = find_rates(basis, cases, pool, leaving)
        entering = cheapest_way(basis, cases.scores, n_listed, bound - basis.value[leaving])
        step = 0.0 if entering == NOWHERE else basis.price[entering] / basis.rates[entering]
        rate = basis.rates[max(entering, 0)]
        for position in range(n_listed):
            number = unsigned(basis.listed[position])
            basis.price[number] -= step * basis.rates[number]
            basis.rates[number] = 0.0
        if entering == NOWHERE:
            return EMPTY, _write_ray(basis, n_vars, leaving, sign)
        _exchange(basis, n_vars, leaving, entering, rate, bound)
        basis.price[entering] = basis.direction[entering] = 0.0
        basis.price[leaving] = step
        basis.direction[leaving] = sign if basis.low[leaving] < basis.high[leaving] else 0.0
        if leaving < n_vars:
            move(basis, cases.scores, leaving, bound - basis.value[leaving])
        restore(basis, cases.scores)
        state.age += 1
        state.work += 100 + 4 * n_listed
    for slot in range(state.n_active):
        basis.line[slot] = basis.price[n_vars + basis.active[slot]]
    return ending, state.n_active


@inner
def _write_ray(basis: Basis, n_vars: int, leaving: int, sign: float) -> int:
    size = basis.state[0].n_active
    for slot in range(size):
        basis.line[slot] *= sign
    if leaving < n_vars:
        return size
    basis.active[size], basis.line[size] = leaving - n_vars, -sign
    return size + 1


@inner
def _exchange(
    basis: Basis, n_vars: int, leaving: int, entering: int, rate: float, bound: float
) -> None:
    """Update the inverse: `entering` now follows from `leaving`, and not the other way round."""
    state, inverse, line, column = basis.state[0], basis.inverse, basis.line, basis.column
    n_lines = n_columns = size = state.n_active
    _find_column(basis, n_vars, entering)
    for slot in range(size):
        line[slot] /= -rate
    if leaving >= n_vars:
        basis.active[size], basis.target[size], basis.slot[leaving] = leaving - n_vars, bound, size
        line[size], n_columns = 1 / rate, size + 1
        for slot in range(size):
            inverse[slot, size] = 0.0
    for slot in range(size):
        if abs(column[slot]) > NEGLIGIBLE:
            weight, changed = column[slot], inverse[slot]
            for other in range(n_columns):
                changed[other] += weight * line[other]
            state.work += 10 + size // 4
    if entering < n_vars:
        basis.basic[size], basis.slot[entering], n_lines = entering, size, size + 1
        for other in range(n_columns):
            inverse[size, other] = line[other]
    else:
        gone, n_columns = basis.slot[entering], n_columns - 1
        for slot in range(size):
            inverse[slot, gone] = inverse[slot, n_columns]
        basis.active[gone], basis.target[gone] = basis.active[n_columns], basis.target[n_columns]
        basis.slot[n_vars + basis.active[gone]], basis.slot[entering] = gone, NOWHERE
    if leaving < n_vars:
        gone, n_lines = basis.slot[leaving], n_lines - 1
        for other in range(n_columns):
            inverse[gone, other] = inverse[n_lines, other]
        basis.basic[gone] = basis.basic[n_lines]
        basis.slot[basis.basic[gone]], basis.slot[leaving] = gone, NOWHERE
    state.n_active = n_lines
    state.work += 4 * size


@inner
def _find_column(basis: Basis, n_vars: int, entering: int) -> None:
    """How fast each basic variable changes with `entering`."""
    inverse, own = basis.inverse, unsigned(max(basis.slot[entering], 0))
    size, column, (starts, rows, coefficients) = (
        basis.state[0].n_active,
        basis.column,
        basis.columns,
    )
    for slot in range(size):
        column[slot] = 0.0 if entering < n_vars else inverse[slot, own]
    if entering < n_vars:
        for term in range(unsigned(starts[entering]), unsigned(starts[entering + 1])):
            place = basis.slot[unsigned(n_vars + rows[term])]
            if place != NOWHERE:
                weight = coefficients[term]
                for slot in range(size):
                    column[slot] -= weight * inverse[slot, unsigned(place)]
                basis.state[0].work += size
