import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import eye, kron, vstack

from amortilp import Amortizer, Structure
from amortilp.solvers import warm_lp
from amortilp.solvers.warm_lp import WarmLpSearch
from oracle import INF, class_of, random_problem, random_scores


def count_proofs(rng):
    n_proved = 0
    for _ in range(60):
        problem = random_problem(rng)
        search = WarmLpSearch(class_of(problem), np.ones(problem.n_vars, bool))
        for scores in random_scores(rng, problem.n_vars, 3):
            proved, solutions = search.best(scores, None)
            n_proved += proved
            if proved and len(solutions):
                assert problem.loss(scores, solutions[0]) <= problem.tolerance(scores)
            elif proved:
                assert problem.optimum(scores) == -INF
    return n_proved


def test_it_proves_most_small_instances_and_none_wrongly():
    assert count_proofs(np.random.default_rng(0)) > 150


def test_wrong_duals_prove_less_and_nothing_wrong(monkeypatch):
    rng, close = np.random.default_rng(0), warm_lp._close

    def careless(cases, pool, rows, multipliers, as_empty):
        return close(cases, pool, rows, multipliers * rng.normal(size=len(rows)), as_empty)

    monkeypatch.setattr(warm_lp, "_close", careless)
    assert 20 < count_proofs(rng) < 150


def test_a_class_too_large_for_the_dense_search_needs_no_solver(monkeypatch, without_diagrams):
    monkeypatch.setattr("amortilp.search.cases._MAX_ACTIVE", 20)
    one_each = vstack([kron(eye(8), np.ones((1, 8))), kron(np.ones((1, 8)), eye(8))])
    scores = np.random.default_rng(0).integers(0, 4, (3, 20, 8, 8))
    engine = Amortizer()
    results = engine.solve_batch(Structure(kron(eye(20), one_each), 1, 1), scores)
    best = [sum(m[linear_sum_assignment(-m)].sum() for m in each) for each in scores]
    assert results.objective.tolist() == best
    assert engine.report()["by_step"] == {"warm_lp": 3}
