import numpy as np

from amortilp.proofs.closed_form import closed_form_of, local_best_proves, multipliers_prove
from amortilp.proofs.multipliers import MULTIPLIER
from amortilp.proofs.relaxation import relaxation_of
from oracle import class_of, random_problem, random_scores


def test_whatever_local_best_or_any_multipliers_prove_is_optimal():
    rng, by_local_best, by_multipliers = np.random.default_rng(0), 0, 0
    for _ in range(900):
        problem = random_problem(rng)
        form = closed_form_of(class_of(problem), relaxation_of(class_of(problem)))
        y = np.empty(problem.n_vars, bool)
        for scores in random_scores(rng, problem.n_vars, 3):
            form.duals[MULTIPLIER] = rng.integers(-1, 3, form.coupling.n_rows)
            if local_best_proves(form, scores, y):
                by_local_best += 1
            elif multipliers_prove(form, scores, y):
                by_multipliers += 1
            else:
                continue
            assert problem.loss(scores, y) <= problem.tolerance(scores)
    assert by_local_best > 100
    assert by_multipliers > 5
