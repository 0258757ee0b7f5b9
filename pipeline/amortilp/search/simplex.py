"""A bounded dual simplex method. Each pivot mends one broken bound, and lowers the objective."""

from typing import Any

import numpy as np

from amortilp.arrays import Floats
from amortilp.compiled import inner, unsigned
from amortilp.proofs.cases import Cases
from amortilp.proofs.pool import Pool
from amortilp.search.basis import NEGLIGIBLE, NOWHERE, Basis, move, restore

OPTIMAL, CUT_OFF, EMPTY, STUCK, TOO_LARGE = range(5)

_FEASIBLE = 1e-9
_SMALLEST_PIVOT = 1e-9
_RATIO, _RATE = range(2)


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
        leaving = _most_broken(basis, pool, n_vars)
        if leaving == NOWHERE or state.work > limits.work or limits.stop:
            ending = OPTIMAL if leaving == NOWHERE else STUCK
            break
        if leaving >= n_vars and state.size == len(basis.active) - 1:
            return TOO_LARGE, 0
        rises = basis.value[leaving] < basis.low[leaving]
        sign, bound = (1.0, basis.low[leaving]) if rises else (-1.0, basis.high[leaving])
        n_listed = _express(basis, cases, pool, leaving)
        entering = _ratio_test(basis, cases.scores, n_listed, sign, bound - basis.value[leaving])
        step = 0.0 if entering == NOWHERE else basis.price[entering] / basis.numbers[entering]
        rate = basis.numbers[max(entering, 0)]
        for position in range(n_listed):
            number = unsigned(basis.listed[position])
            basis.price[number] -= step * basis.numbers[number]
            basis.numbers[number] = 0.0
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
    for slot in range(state.size):
        basis.line[slot] = basis.price[n_vars + basis.active[slot]]
    return ending, state.size


@inner
def _most_broken(basis: Basis, pool: Pool, n_vars: int) -> int:
    """The basic variable or inactive row that is furthest outside its bounds, or `NOWHERE`."""
    state, value, low, high = basis.state[0], basis.value, basis.low, basis.high
    worst, leaving = 0.0, NOWHERE
    for slot in range(state.size):
        number = unsigned(basis.basic[slot])
        excess = max(low[number] - value[number], value[number] - high[number])
        if excess > _FEASIBLE and excess * excess > worst:
            worst, leaving = excess * excess, basis.basic[slot]
    for everywhere in range(2):
        if everywhere:
            if leaving != NOWHERE:
                break
            _watch_broken_rows(basis, n_vars)
        for position in range(state.n_watched):
            row = basis.watched[position]
            number = unsigned(n_vars + row)
            excess = max(low[number] - value[number], value[number] - high[number])
            if excess > _FEASIBLE and basis.slot[number] == NOWHERE:
                urgency = excess * excess / (pool.sizes[unsigned(row)] + 1e-9)
                if urgency > worst:
                    worst, leaving = urgency, n_vars + row
    state.work += 2 * (state.size + state.n_watched)
    return leaving


@inner
def _watch_broken_rows(basis: Basis, n_vars: int) -> None:
    """Watch the rows that are broken or active. With only a few rows, that is all of them."""
    state, n_watched = basis.state[0], 0
    for row in range(state.n_rows):
        number = unsigned(n_vars + row)
        value = basis.value[number]
        basis.watched[unsigned(n_watched)] = row
        n_watched += (
            max(basis.low[number] - value, value - basis.high[number]) > _FEASIBLE
            or state.n_rows <= 64
        )
    state.n_watched = n_watched
    state.work += state.n_rows


@inner
def _express(basis: Basis, cases: Cases, pool: Pool, leaving: int) -> int:
    """Find how fast `leaving` changes with each active row and each free nonbasic variable.

    The rates go in `basis.numbers`, and those for rows in `basis.line` too. Returns how many
    numbers are in `basis.listed`, which has all whose rate is not 0.
    """
    state, n_vars, line, rates = basis.state[0], len(cases.scores), basis.line, basis.numbers
    size, (indptr, indices, coefficients, _, _) = state.size, pool.rows
    n_listed = n_terms = 0
    for slot in range(size):
        line[slot] = basis.inverse[basis.slot[leaving], slot] if leaving < n_vars else 0.0
    if leaving >= n_vars:
        for term in range(indptr[leaving - n_vars], indptr[leaving - n_vars + 1]):
            if basis.slot[unsigned(indices[term])] != NOWHERE:
                weight, other = coefficients[term], basis.inverse[basis.slot[indices[term]]]
                for slot in range(size):
                    line[slot] += weight * other[slot]
                state.work += size // 2
        rates[leaving], basis.listed[0], n_listed = -1.0, leaving, 1
        n_terms = indptr[leaving - n_vars + 1] - indptr[leaving - n_vars]
    for slot in range(size):
        if abs(line[slot]) > NEGLIGIBLE:
            row = basis.active[slot]
            rates[n_vars + row], basis.listed[n_listed] = line[slot], n_vars + row
            n_listed, n_terms = n_listed + 1, n_terms + indptr[row + 1] - indptr[row]
        else:
            line[slot] = 0.0
    n_free = n_vars - state.n_fixed
    by_columns = n_free * (3 + indptr[state.n_rows] // max(n_vars, 1))
    state.work += 2 * size + 2 * min(by_columns, 2 * n_terms)
    if by_columns < 2 * n_terms:
        starts, rows, weights = basis.columns
        for place in range(state.n_fixed, n_vars):
            variable, rate = cases.order[place], 0.0
            for term in range(unsigned(starts[variable]), unsigned(starts[variable + 1])):
                rate -= rates[unsigned(n_vars + rows[term])] * weights[term]
            wanted = (rate != 0) & (basis.direction[unsigned(variable)] != 0)
            rates[unsigned(variable)] = rate if wanted else 0.0
            basis.listed[unsigned(n_listed)] = variable
            n_listed += wanted
    else:
        for position in range(n_listed):
            row, rate = basis.listed[position] - n_vars, rates[basis.listed[position]]
            for term in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
                variable = unsigned(indices[term])
                movable, old = basis.direction[variable] != 0, rates[variable]
                basis.listed[unsigned(n_listed)] = variable
                n_listed += movable & (old == 0)
                new = old - rate * coefficients[term]
                # A sum that cancels is kept off 0, or its variable would be listed twice.
                rates[variable] = (new if new != 0 else 1e-100) if movable else 0.0
    return n_listed


@inner
def _ratio_test(basis: Basis, scores: Floats, n_listed: int, sign: float, needed: float) -> int:
    """Choose what enters: the cheapest way to move `needed`, or `NOWHERE` if none is enough.

    Cheaper ones that reach their other bound first are flipped on the way. Among equals the
    fastest is taken, which is the most stable.
    """
    listed, ratios, n_vars, n_ways = basis.listed, basis.ratios, len(scores), 0
    for position in range(n_listed):
        number = listed[position]
        direction = basis.direction[unsigned(number)]
        rate = sign * direction * basis.numbers[unsigned(number)]
        listed[position], listed[unsigned(n_ways)] = listed[unsigned(n_ways)], number
        ratios[unsigned(n_ways), _RATE] = rate
        n_ways += rate > _SMALLEST_PIVOT
    for way in range(n_ways):
        number = unsigned(listed[way])
        cost = max(-basis.direction[number] * basis.price[number], 0.0)
        ratios[way, _RATIO] = cost / ratios[way, _RATE]
    needed, tie = abs(needed), 1e-14 * abs(basis.state[0].objective)
    while n_ways > 0:
        least, best, fastest = np.inf, 0, 0.0
        for way in range(n_ways):
            least = min(least, ratios[way, _RATIO])
        for way in range(n_ways):
            if ratios[way, _RATIO] <= least + tie and ratios[way, _RATE] > fastest:
                best, fastest = way, ratios[way, _RATE]
        number = listed[best]
        change = basis.direction[number] * (basis.high[number] - basis.low[number])
        needed -= fastest * abs(change)
        basis.state[0].work += 2 * n_ways
        if not needed > _FEASIBLE / 2:
            return number
        if number < n_vars:
            move(basis, scores, number, change)
        else:
            basis.target[basis.slot[number]] += change
        basis.direction[number] = -basis.direction[number]
        n_ways -= 1
        listed[best], listed[n_ways] = listed[n_ways], number
        ratios[best, _RATIO], ratios[best, _RATE] = ratios[n_ways, _RATIO], ratios[n_ways, _RATE]
    for position in range(n_listed):  # The flips were in vain, and their prices oppose them.
        number = listed[position]
        if -sign * basis.direction[number] * basis.numbers[number] > _SMALLEST_PIVOT:
            _unflip(basis, scores, number)
    return NOWHERE


@inner
def _unflip(basis: Basis, scores: Floats, number: int) -> None:
    if basis.direction[number] * basis.price[number] > 0:
        change = basis.direction[number] * (basis.high[number] - basis.low[number])
        if number < len(scores):
            move(basis, scores, number, change)
        elif abs(change) < np.inf:
            basis.target[basis.slot[number]] += change
        else:
            return
        basis.direction[number] = -basis.direction[number]


@inner
def _write_ray(basis: Basis, n_vars: int, leaving: int, sign: float) -> int:
    size = basis.state[0].size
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
    n_lines = n_columns = size = state.size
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
    state.size = n_lines
    state.work += 4 * size


@inner
def _find_column(basis: Basis, n_vars: int, entering: int) -> None:
    """How fast each basic variable changes with `entering`."""
    size, column, (starts, rows, coefficients) = basis.state[0].size, basis.column, basis.columns
    for slot in range(size):
        column[slot] = 0.0 if entering < n_vars else basis.inverse[slot, basis.slot[entering]]
    if entering < n_vars:
        for term in range(unsigned(starts[entering]), unsigned(starts[entering + 1])):
            place = basis.slot[unsigned(n_vars + rows[term])]
            if place != NOWHERE:
                for slot in range(size):
                    column[slot] -= coefficients[term] * basis.inverse[slot, unsigned(place)]
                basis.state[0].work += size
