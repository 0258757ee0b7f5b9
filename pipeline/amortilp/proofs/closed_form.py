"""Local best and closed-form decomposition: the proofs that need neither cache nor solver."""

import numpy as np

from amortilp.arrays import Codes, Flags, Floats, Ints
from amortilp.compiled import kernel
from amortilp.model.rows import Rows
from amortilp.proofs.groups import Groups, choose_best, value_of
from amortilp.proofs.multipliers import MULTIPLIER, STEP, adjust_scores, duality_gap, first_step
from amortilp.proofs.search import Search, measure, settle
from amortilp.proofs.tolerance import PROOF_TOLERANCE, scale_of

NO_PROOF, LOCAL_BEST, CLOSED_FORM = range(3)


@kernel
def prove(
    groups: Groups, coupling: Rows, search: Search, rounds: int, scores: Floats, y: Flags
) -> int:
    """Look for the optimum with every coupling row relaxed. Leave it in `y` and name the proof.

    No feasible solution beats the best assignment under the groups alone, so if that is feasible
    it is optimal. Otherwise the broken rows are priced into the scores, for up to `rounds` rounds,
    until the best assignment is feasible and `duality_gap` certifies it, from the original scores.
    """
    adjusted, duals = search.adjusted, search.duals
    value = choose_best(groups, scores, y)
    if value == -np.inf:
        return NO_PROOF
    if measure(coupling, search, y):
        return LOCAL_BEST
    scale = scale_of(scores, value)
    first = first_step(scores, scale)
    duals[MULTIPLIER, :] = duals[STEP, :] = 0.0
    adjust_scores(coupling, scores, duals, adjusted)
    while rounds > 0:
        rounds = settle(groups, coupling, search, y, first, PROOF_TOLERANCE * scale, rounds)
        adjust_scores(coupling, scores, duals, adjusted)
        if not np.isfinite(choose_best(groups, adjusted, y)):
            break
        if measure(coupling, search, y):
            value = value_of(scores, y)
            scale = scale_of(scores, value)
            if value > -np.inf and duality_gap(coupling, duals, scale) <= PROOF_TOLERANCE * scale:
                return CLOSED_FORM
    return NO_PROOF


@kernel
def prove_each(
    groups: Groups,
    coupling: Rows,
    search: Search,
    rounds: int,
    instances: Ints,
    offsets: Ints,
    scores: Floats,
    chosen: Flags,
    proofs: Codes,
) -> int:
    """`prove` these instances of a batch. Move those left to the front, and count them."""
    n_left = 0
    for instance in instances:
        start, end = offsets[instance], offsets[instance + 1]
        own_scores, y = scores[start:end], chosen[start:end]
        proofs[instance] = prove(groups, coupling, search, rounds, own_scores, y)
        if proofs[instance] == NO_PROOF:
            instances[n_left] = instance
            n_left += 1
    return n_left


def with_ties_broken(groups: Groups, scores: Floats) -> Floats:
    """Scores so little higher that whatever `prove` finds optimal for them is so for `scores` too.

    Among tied optima the multipliers swing for ever between assignments that are each infeasible.
    Rounding at most doubles a nudge, so together they use one more proof's share of the tolerance.
    """
    ceiling = choose_best(groups, scores, np.empty(len(scores), np.bool_))
    largest = PROOF_TOLERANCE * scale_of(scores, ceiling) / (2 * len(scores) + 2)
    return scores + largest * np.random.default_rng(0).random(len(scores))
