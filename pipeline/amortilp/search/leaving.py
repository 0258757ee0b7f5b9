"""Which broken bound a pivot mends."""

from amortilp.compiled import inner, unsigned
from amortilp.proofs.pool import Pool
from amortilp.search.basis import FEASIBLE, NOWHERE, Basis

_FEW_ROWS = 64


@inner
def most_broken(basis: Basis, pool: Pool, n_vars: int) -> int:
    """The basic variable or inactive row whose mending is steepest, or `NOWHERE` if none is broken.

    A variable's line of the inverse gives its steepness exactly. A row's is guessed from its size.
    """
    state, value, low, high = basis.state[0], basis.value, basis.low, basis.high
    steepest, leaving = 0.0, NOWHERE
    for slot in range(state.n_active):
        number = unsigned(basis.basic[slot])
        excess = max(low[number] - value[number], value[number] - high[number])
        if excess > FEASIBLE:
            length, line = 1e-9, basis.inverse[slot]
            for other in range(state.n_active):
                length += line[other] * line[other]
            state.work += state.n_active
            if excess * excess > steepest * length:
                steepest, leaving = excess * excess / length, basis.basic[slot]
    for _ in range(2):
        for position in range(state.n_watched):
            row = basis.watched[position]
            number = unsigned(n_vars + row)
            excess = max(low[number] - value[number], value[number] - high[number])
            if excess > FEASIBLE and basis.slot[number] == NOWHERE:
                slope = 3 * excess / (pool.sizes[unsigned(row)] + 1e-9)
                if slope * slope > steepest:
                    steepest, leaving = slope * slope, n_vars + row
        state.work += 2 * (state.n_active + state.n_watched)
        if leaving != NOWHERE or state.n_watched == state.n_rows or not _watch(basis, n_vars):
            break
    return leaving


@inner
def _watch(basis: Basis, n_vars: int) -> bool:
    """Watch the rows that are broken now, or all if they are few. Return whether there are any."""
    state, value, low, high, n_watched = basis.state[0], basis.value, basis.low, basis.high, 0
    least = -1e300 if state.n_rows <= _FEW_ROWS else FEASIBLE
    for row in range(state.n_rows):
        number = unsigned(n_vars + row)
        if max(low[number] - value[number], value[number] - high[number]) > least:
            basis.watched[unsigned(n_watched)] = row
            n_watched += 1
    state.n_watched = n_watched
    state.work += state.n_rows
    return n_watched > 0
