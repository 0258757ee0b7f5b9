import numpy as np
import pytest

from amortilp.model.structure import definition_of
from amortilp.proofs.relaxation import relaxation_of
from oracle import INF, problem_of, random_problem


def relaxation(problem):
    return relaxation_of(definition_of(problem.structure).equivalence_class)


def group_lists(groups):
    return [group.tolist() for group in np.split(groups.members, groups.indptr[1:-1])]


@pytest.mark.parametrize("seed", range(8))
def test_groups_and_tightened_rows_allow_exactly_the_feasible_points(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        problem = random_problem(rng)
        groups, coupling, allowed = relaxation(problem)
        points = problem.points[~problem.points[:, ~allowed].any(axis=1)]
        for number, members in enumerate(group_lists(groups)):
            chosen = points[:, members].sum(axis=1)
            points = points[chosen == 1 if number < groups.n_exact else chosen <= 1]
        kept = [
            y.tolist()
            for y, activity in zip(points, map(coupling.activity, points), strict=True)
            if ((coupling.lower <= activity) & (activity <= coupling.upper)).all()
        ]
        assert kept == problem.feasible.tolist()


def test_exactly_one_rows_come_first_and_then_the_largest():
    problem = problem_of(
        9,
        [
            (-INF, {0: 1, 1: 1, 2: 1, 3: 1}, 1),
            (1, {0: 1, 4: 1}, 1),
            (-INF, {5: 1, 6: 1}, 1),
            (-1, {5: -1, 6: -1, 7: -1}, INF),
            (-INF, {8: 1}, 0),
        ],
    )
    groups = relaxation(problem).groups
    assert (group_lists(groups), groups.n_exact) == ([[0, 4], [5, 6, 7], [1], [2], [3]], 1)


def test_an_and_in_one_row_becomes_its_three_clauses():
    one_row = problem_of(3, [(0, {0: 1, 1: 1, 2: -2}, 1)])
    coupling = relaxation(one_row).coupling
    assert coupling.n_rows == 3
    assert (coupling.activity(np.array([1, 0, 0.5])) > coupling.upper).any()
