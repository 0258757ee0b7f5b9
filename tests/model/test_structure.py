import pickle

import numpy as np
import pytest
import scipy.sparse

from amortilp import InputError, Structure
from amortilp.model.activity import holds
from amortilp.model.canonical import EquivalenceClass
from amortilp.model.structure import definition_of
from oracle import INF, random_problem

A = [[1, 1, 0], [0, 1, -1]]


@pytest.mark.parametrize("seed", range(100))
def test_order_sign_duplicates_and_names_do_not_change_the_class(seed):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng)
    n_rows = len(problem.A)
    order = rng.permutation([*range(n_rows), *np.flatnonzero(rng.random(n_rows) < 0.5)]).astype(int)
    matrix, lower, upper = problem.A[order], problem.lower[order], problem.upper[order]
    flip = rng.random(len(order)) < 0.5
    twin = Structure(
        scipy.sparse.coo_array(np.where(flip[:, None], -matrix, matrix)),
        np.where(flip, -upper, lower),
        np.where(flip, -lower, upper),
        names=[f"v{variable}" for variable in range(problem.n_vars)],
        sense="min",
    )
    assert twin.class_key == problem.structure.class_key


@pytest.mark.parametrize("seed", range(100))
def test_the_canonical_rows_have_the_same_feasible_set(seed):
    problem = random_problem(np.random.default_rng(seed))
    stored = definition_of(problem.structure).equivalence_class.to_bytes()
    rows = EquivalenceClass.from_bytes(stored).rows
    assert [y.tolist() for y in problem.points if holds(rows, y)] == problem.feasible.tolist()


def test_any_other_difference_changes_the_class():
    structures = [
        Structure(A, 0, 1),
        Structure(A, 0, [1, 2]),
        Structure(A, [1, 0], 1),
        Structure(2 * np.array(A), 0, 2),
        Structure([[1, 1, 0, 0], [0, 1, -1, 0]], 0, 1),
        Structure([[1, 1, 0], [0, 1, -1 - 1e-15]], 0, 1),
    ]
    assert len({structure.class_key for structure in structures}) == len(structures)


def test_stored_zeros_repeated_terms_and_empty_rows_are_canonicalised():
    messy = Structure.from_csr(
        3, [0, 4, 4, 6], [1, 0, 2, 1, 2, 1], [0.5, 1, 0, 0.5, -1, 1], [-0.0, 0, 0], [1, 5, 1]
    )
    assert messy.class_key == Structure(A, 0, 1).class_key


def test_the_class_key_is_stable_because_caches_are_stored_under_it():
    key = "df10f8c39de08d33119049c0d9978cd7ff0d9728926305bb8b2098ad21525696"
    assert Structure(A, [1, -INF], [1, 0]).class_key == key


def test_a_structure_is_not_changed_through_its_arguments_or_attributes():
    matrix, upper = scipy.sparse.csr_array(np.array(A, float)), np.ones(2)
    structure = Structure(matrix, 0, upper)
    matrix.data[:], upper[:], structure.upper[:], structure.A.data[:] = 7, 7, 7, 7
    assert structure.class_key == Structure(A, 0, 1).class_key
    assert pickle.loads(pickle.dumps(structure)).A.toarray().tolist() == A


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"A": [1, 1]}, "must be a matrix"),
        ({"A": [[1, "x", 0]]}, "array of numbers"),
        ({"A": [[1, np.nan, 0]]}, "row 0 has the coefficient nan"),
        ({"lower": [0, 0, 0]}, "3 values for 2 rows"),
        ({"lower": [0, 2]}, "row 1 has lower bound 2"),
        ({"upper": [np.nan, 1]}, "row 0 has lower bound"),
        ({"relax": [0, 5]}, "true or false"),
        ({"names": ["a", "b"]}, "2 names for 3 variables"),
        ({"names": ["a", "b", "a"]}, "'a' is used twice"),
        ({"sense": "maximize"}, "choose from max, min"),
        ({"A": scipy.sparse.csr_array((2, 10**9))}, "limit is 1,000,000"),
    ],
)
def test_a_malformed_structure_is_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Structure(**{"A": A, "lower": 0, "upper": 1, **arguments})


@pytest.mark.parametrize(
    ("indptr", "indices", "message"),
    [
        ([0, 3], [0, 1], "indptr must rise"),
        ([0, 2], [0, 3], "uses variable 3"),
        ([0, 2], [0, -1], "uses variable -1"),
        ([0, 2], [0, 0.5], "whole numbers"),
        ([0, 1], [0], "1 indices but 2 coefficients"),
    ],
)
def test_malformed_csr_is_refused_with_the_cause(indptr, indices, message):
    with pytest.raises(InputError, match=message):
        Structure.from_csr(3, indptr, indices, [1, 1], 0, 1)
