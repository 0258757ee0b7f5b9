"""Searching many small structures that each come once, with no Python work for any of them."""

from collections.abc import Sequence

import numpy as np

from amortilp.arrays import Codes, Flags, Floats, Ints
from amortilp.compiled import kernel
from amortilp.model.rows import Rows
from amortilp.proofs.cases import Cases
from amortilp.proofs.one_off import Stack, repeats_round, stack_of, turn_to
from amortilp.proofs.pool import Pool
from amortilp.search.basis import Basis, basis_of
from amortilp.search.branching import prove_each
from amortilp.search.choices import Branching, branching_of

_MAX_ACTIVE = 200


def prove_one_offs(
    all_rows: Sequence[Rows],
    structures: Ints,
    instances: Ints,
    offsets: Ints,
    scores: Floats,
    chosen: Flags,
    most_work: int,
) -> Codes:
    """A verdict for each instance, which has the rows that `structures` names."""
    most_vars = int((offsets[instances + 1] - offsets[instances]).max())
    stack, cases, pool = stack_of(all_rows, most_vars)
    basis = basis_of(most_vars, pool, _MAX_ACTIVE)
    basis = basis._replace(inverse=np.empty((_MAX_ACTIVE + 1, _MAX_ACTIVE + 1)))
    branching = branching_of(most_vars)
    branching.limits[0] = most_work, most_work, True, False
    verdicts, work = np.zeros(len(instances), np.int8), np.zeros(1, np.int64)
    batch = instances, offsets, scores, chosen
    _prove(stack, cases, pool, basis, branching, structures, *batch, verdicts, work)
    return verdicts


@kernel
def _prove(
    stack: Stack,
    room: Cases,
    pool: Pool,
    basis: Basis,
    shared: Branching,
    structures: Ints,
    instances: Ints,
    offsets: Ints,
    scores: Floats,
    chosen: Flags,
    verdicts: Codes,
    work: Ints,
) -> None:
    pseudocosts, recent, parents, y, limits, state = shared
    for at in range(len(instances)):
        n_vars = offsets[instances[at] + 1] - offsets[instances[at]]
        cases = turn_to(stack, structures[at], n_vars, room, pool)
        if repeats_round(cases.rows, cases.place):
            continue
        branching = Branching(pseudocosts, recent, parents, y[:n_vars], limits, state)
        basis.state[0].n_rows = state[0].n_recent = 0
        for variable in range(n_vars):
            pseudocosts[variable, 0, 0] = pseudocosts[variable, 1, 0] = 0.0
        one, verdict = instances[at : at + 1], verdicts[at : at + 1]
        prove_each(
            cases,
            pool,
            basis,
            branching,
            None,
            recent[:0],
            one,
            offsets,
            scores,
            chosen,
            verdict,
            work,
            n_vars,
        )
