import numpy as np
import pytest

from amortilp import Structure
from amortilp.proofs.whole_rows import bracket
from diagram_cases import WEIGHTS, class_of, exact_solutions, random_structure


def allowed_by(rows, n_vars):
    A = np.zeros((len(rows.lower), n_vars), np.int64)
    A[np.arange(len(A)).repeat(np.diff(rows.indptr)), rows.indices] = rows.weights
    points = (np.arange(2**n_vars)[:, None] >> np.arange(n_vars)) & 1
    holds = ((points @ A.T >= rows.lower) & (points @ A.T <= rows.upper)).all(axis=1)
    return {tuple(np.flatnonzero(y).tolist()) for y in points[holds]}


@pytest.mark.parametrize("weights", WEIGHTS)
def test_the_feasible_set_lies_between_the_inner_and_the_outer_rows(weights):
    rng = np.random.default_rng(1)
    for _ in range(30):
        structure = random_structure(rng, weights)
        inner, outer = (
            allowed_by(rows, structure.n_vars) for rows in bracket(class_of(structure).rows)
        )
        assert inner <= exact_solutions(structure) <= outer


def test_decimal_weights_become_small_whole_numbers():
    inner, outer = bracket(class_of(Structure([[4.51, 4.59, 0.1]], -np.inf, 9.1)).rows)
    assert inner is outer
    assert (inner.weights.tolist(), inner.upper.tolist()) == ([451, 459, 10], [910])
