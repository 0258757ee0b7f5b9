import numpy as np

from amortilp.proofs.groups import choose_best
from amortilp.proofs.multipliers import MULTIPLIER, adjust_scores, duality_gap, measure_rows
from amortilp.proofs.relaxation import relaxation_of
from oracle import class_of, random_problem


def test_the_gap_bounds_what_a_feasible_best_assignment_loses():
    rng, n_losing = np.random.default_rng(0), 0
    for _ in range(600):
        problem = random_problem(rng)
        groups, coupling, _ = relaxation_of(class_of(problem))
        scores, adjusted = rng.normal(size=(2, problem.n_vars))
        duals, y = rng.normal(size=(3, coupling.n_rows)), np.empty(problem.n_vars, bool)
        duals[MULTIPLIER] *= np.isfinite(
            np.where(duals[MULTIPLIER] > 0, coupling.upper, coupling.lower)
        )
        adjust_scores(coupling, scores, duals, adjusted)
        if np.isfinite(choose_best(groups, adjusted, y)) and measure_rows(coupling, y, duals):
            loss = problem.loss(scores, y)
            assert loss <= duality_gap(coupling, duals, np.abs(scores).sum()) + 1e-15
            n_losing += loss > 0
    assert n_losing > 10
