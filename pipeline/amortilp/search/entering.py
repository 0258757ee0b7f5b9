"""What enters the basis in a pivot: the cheapest way to mend the broken bound."""

import numpy as np

from amortilp.arrays import Floats
from amortilp.compiled import inner, unsigned
from amortilp.proofs.cases import Cases
from amortilp.proofs.pool import Pool
from amortilp.search.basis import FEASIBLE, NEGLIGIBLE, NOWHERE, Basis, move

_SMALLEST_PIVOT = 1e-9
_RATIO, _RATE = range(2)


@inner
def find_rates(basis: Basis, cases: Cases, pool: Pool, leaving: int) -> int:
    """Find how fast `leaving` changes with each active row and each free nonbasic variable.

    The rates go in `basis.rates`, and those for rows in `basis.line` too. Returns how many
    numbers are in `basis.listed`, which has all whose rate is not 0.
    """
    state, n_vars, line, rates = basis.state[0], len(cases.scores), basis.line, basis.rates
    size, (indptr, indices, coefficients, _, _) = state.n_active, pool.rows
    listed, direction, own = (
        basis.listed,
        basis.direction,
        basis.inverse[max(basis.slot[leaving], 0)],
    )
    n_listed = n_terms = 0
    for slot in range(size):
        line[slot] = own[slot] if leaving < n_vars else 0.0
    if leaving >= n_vars:
        for term in range(indptr[leaving - n_vars], indptr[leaving - n_vars + 1]):
            if basis.slot[unsigned(indices[term])] != NOWHERE:
                weight, other = coefficients[term], basis.inverse[basis.slot[indices[term]]]
                for slot in range(size):
                    line[slot] += weight * other[slot]
                state.work += size // 2
        rates[leaving], listed[0], n_listed = -1.0, leaving, 1
        n_terms = indptr[leaving - n_vars + 1] - indptr[leaving - n_vars]
    for slot in range(size):
        if abs(line[slot]) > NEGLIGIBLE:
            row = basis.active[slot]
            rates[n_vars + row], listed[n_listed] = line[slot], n_vars + row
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
            wanted = (rate != 0) & (direction[unsigned(variable)] != 0)
            rates[unsigned(variable)] = rate if wanted else 0.0
            listed[unsigned(n_listed)] = variable
            n_listed += wanted
    else:
        for position in range(n_listed):
            row, rate = listed[position] - n_vars, rates[listed[position]]
            for term in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
                variable = unsigned(indices[term])
                movable, old = direction[variable] != 0, rates[variable]
                listed[unsigned(n_listed)] = variable
                n_listed += movable & (old == 0)
                new = old - rate * coefficients[term]
                # A sum that cancels is kept off 0, or its variable would be listed twice.
                rates[variable] = (new if new != 0 else 1e-100) if movable else 0.0
    return n_listed


@inner
def cheapest_way(basis: Basis, scores: Floats, n_listed: int, needed: float) -> int:
    """What to move, so that what leaves changes by `needed`; or `NOWHERE` if nothing is enough.

    Cheaper ways that reach their other bound first are flipped to it. Among equals the fastest
    is taken, which is the most stable.
    """
    listed, ratios, n_ways = basis.listed, basis.ratios, 0
    sign, needed, reach = (1.0 if needed > 0 else -1.0), abs(needed), 0.0
    for position in range(n_listed):
        number = listed[position]
        direction = basis.direction[unsigned(number)]
        rate = sign * direction * basis.rates[unsigned(number)]
        if rate > _SMALLEST_PIVOT:
            listed[position], listed[unsigned(n_ways)] = listed[unsigned(n_ways)], number
            cost = max(-direction * basis.price[unsigned(number)], 0.0)
            ratios[unsigned(n_ways), _RATIO], ratios[unsigned(n_ways), _RATE] = cost / rate, rate
            reach += rate * (basis.high[unsigned(number)] - basis.low[unsigned(number)])
            n_ways += 1
    if not reach >= needed - FEASIBLE / 2:
        return NOWHERE
    tie, first, last = 1e-14 * abs(basis.state[0].objective), 0, 0
    while first < n_ways:
        if last == first:
            last = _shortlist(basis, first, n_ways)
        least, best, fastest = np.inf, first, 0.0
        for way in range(unsigned(first), unsigned(last)):
            least = min(least, ratios[way, _RATIO])
        for way in range(first, last):
            if (
                ratios[unsigned(way), _RATIO] <= least + tie
                and ratios[unsigned(way), _RATE] > fastest
            ):
                best, fastest = way, ratios[unsigned(way), _RATE]
        basis.state[0].work += 2 * (last - first)
        number = listed[best]
        change = basis.direction[number] * (basis.high[number] - basis.low[number])
        needed -= fastest * abs(change)
        if not needed > FEASIBLE / 2 or first == n_ways - 1:
            return number
        if number < len(scores):
            move(basis, scores, number, change)
        else:
            basis.target[basis.slot[number]] += change
        basis.direction[number] = -basis.direction[number]
        _swap(basis, best, first)
        first += 1
    return NOWHERE


@inner
def _shortlist(basis: Basis, first: int, end: int) -> int:
    """Bring about the cheapest twelfth of these ways to the front, and return where they end."""
    if end - first <= 24:
        return end
    ratios, limit, last = basis.ratios, np.inf, first
    for sample in range(12):
        limit = min(limit, ratios[first + sample * (end - first) // 12, _RATIO])
    for way in range(first, end):
        if not ratios[unsigned(way), _RATIO] > limit * (1 + 1e-9):
            _swap(basis, way, last)
            last += 1
    basis.state[0].work += end - first
    return last


@inner
def _swap(basis: Basis, one: int, other: int) -> None:
    listed, ratios = basis.listed, basis.ratios
    listed[one], listed[other] = listed[other], listed[one]
    for field in range(2):
        ratios[one, field], ratios[other, field] = ratios[other, field], ratios[one, field]
