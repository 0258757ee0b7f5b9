"""Decomposed amortized inference: Algorithm 1 of Kundu, Srikumar and Roth (2013)."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.engine.context import Context
from amortilp.engine.provers import Provers
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs import multipliers
from amortilp.proofs.groups import choose_best, value_of
from amortilp.proofs.parts import Split
from amortilp.proofs.tolerance import PROOF_TOLERANCE, TOLERANCE, scale_of


def prove_by_parts(
    whole: EquivalenceClass,
    split: Split,
    scores: Floats,
    y: Flags,
    provers: Provers,
    context: Context,
) -> bool:
    """Price the relaxed rows into the scores until the parts' answers are optimal together.

    They are once they satisfy the relaxed rows with complementary slackness, and what the parts
    and the multipliers each may have given away still fits within the whole's one tolerance.
    """
    duals = np.zeros((3, split.relaxed.n_rows))
    adjusted = scores.copy()
    first_step = None
    for _ in range(context.options.rounds):
        given_away = _answer_parts(split, adjusted, y, provers, context)
        value = value_of(scores, y)
        if given_away is None or value == -np.inf:
            return False
        scale = scale_of(scores, value)
        if multipliers.measure_rows(split.relaxed, y, duals):
            gap = given_away + multipliers.duality_gap(split.relaxed, duals, scale)
            if gap <= 0.9 * TOLERANCE * scale:
                return whole.allows(y)
        first_step = first_step or multipliers.first_step(scores, scale)
        multipliers.step_multipliers(split.relaxed, duals, first_step)
        multipliers.adjust_scores(split.relaxed, scores, duals, adjusted)
    return False


def _answer_parts(
    split: Split, scores: Floats, y: Flags, provers: Provers, context: Context
) -> float | None:
    """Put each part's optimum in `y`. Return the most that they give away, or None to give up.

    A part that misses is solved under either policy, which fills the cache for its class. Under
    the policy `whole` the instance then goes to the solver all the same, as in the paper.
    """
    if not np.isfinite(choose_best(split.groups, scores, y)):
        return None
    options = context.options
    given_away, missed = 0.0, False
    for part in split.parts:
        prover = provers.of(part.equivalence_class)
        part_scores, part_y = scores[part.variables], y[part.variables]
        if not prover.prove_one(part_scores, part_y):
            context.lap("parts")
            outcome = provers.solve(prover, part_scores)
            if outcome.status != "optimal" or outcome.y is None:
                return None
            part_y, missed = outcome.y, True
        y[part.variables] = part_y
        given_away += PROOF_TOLERANCE * scale_of(part_scores, value_of(part_scores, part_y))
    if missed and options.part_miss == "whole" and options.scheme != "none":
        return None
    return given_away
