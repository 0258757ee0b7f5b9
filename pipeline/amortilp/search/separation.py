"""Lazy rows for a search by cases: those that the LP's solution breaks join the pool."""

from typing import Any, NamedTuple

import numpy as np

from amortilp.arrays import record_of
from amortilp.compiled import inner
from amortilp.model.forest import Forest
from amortilp.proofs.cases import Cases
from amortilp.proofs.forests import admit_row
from amortilp.proofs.pool import Pool
from amortilp.search.basis import Basis, take_in_rows
from amortilp.search.cycles import Pebbles, find_overfull_sets, pebbles_for

_State = record_of(n_own_rows=int, full=bool)


class Separation(NamedTuple):
    """The pool's rows after the first `state.n_own_rows` are lazy ones."""

    pebbles: Pebbles
    state: Any


def spare_room(forest: Forest) -> tuple[int, int]:
    """How many more rows and terms the pool should have room for."""
    if not forest.n_arcs:
        return 0, 0
    n_nodes = forest.n_nodes
    return 64 + 8 * n_nodes, 8192 + forest.n_arcs * min(16 + n_nodes // 2, 128)


def separation_of(forest: Forest, pool: Pool) -> Separation | None:
    """None for a plain class, whose search is then compiled without any of this."""
    if not forest.n_arcs:
        return None
    return Separation(pebbles_for(forest), np.array([(pool.n_rows[0], False)], _State))


@inner
def add_broken_rows(separation: Separation, cases: Cases, pool: Pool, basis: Basis) -> bool:
    """Whether any was added."""
    pebbles, state, forest = separation.pebbles, separation.state[0], cases.forest
    if state.full:
        return False
    n_sets = find_overfull_sets(forest, basis.value, pebbles)
    for number in range(n_sets):
        state.full |= not admit_row(pool, forest, pebbles.sets[number])
    basis.state[0].work += (1 + 2 * n_sets) * len(forest.variables) + 100 * len(pebbles.free)
    if n_sets:
        take_in_rows(basis, cases, pool)
    return n_sets > 0


@inner
def drop_rows(separation: Separation, pool: Pool) -> None:
    """Few of one instance's rows serve the next. The LP has to start again after this."""
    pool.n_rows[0], separation.state[0].full = separation.state[0].n_own_rows, False
