import numpy as np
import pytest

from amortilp.proofs.feasibility import all_hold
from diagram_cases import WEIGHTS, class_of, exact_solutions, random_structure


@pytest.mark.parametrize("weights", WEIGHTS)
def test_one_vector_that_breaks_a_row_is_found_among_solutions(weights):
    rng = np.random.default_rng(0)
    for _ in range(10):
        structure = random_structure(rng, weights)
        n_vars, rows, solutions = (
            structure.n_vars,
            class_of(structure).rows,
            exact_solutions(structure),
        )
        points = (np.arange(2**n_vars)[:, None] >> np.arange(n_vars)) & 1 == 1
        feasible = np.array([tuple(np.flatnonzero(y)) in solutions for y in points])
        for point, expected in enumerate(feasible):
            starts = n_vars * np.array([*np.flatnonzero(feasible)[-2:], point])
            assert all_hold(rows, n_vars, starts, points.ravel()) == expected
