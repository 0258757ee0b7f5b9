import numpy as np

from amortilp.proofs.tolerance import TOLERANCE, scale_of
from oracle import INF, random_problem, random_scores


def test_the_scale_never_allows_more_than_the_definition_of_optimal():
    rng = np.random.default_rng(0)
    for _ in range(100):
        problem = random_problem(rng)
        for scores in random_scores(rng, problem.n_vars, 4):
            if (optimum := float(problem.optimum(scores))) > -INF:
                allowed = TOLERANCE * scale_of(scores, optimum)
                assert allowed <= problem.tolerance(scores) * (1 + 1e-12)


def test_a_mask_does_not_inflate_it():
    assert scale_of(np.array([2.0, 1.0, -1e9, -INF]), 2.0) == 3
