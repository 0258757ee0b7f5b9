import numpy as np
import pytest

from amortilp.proofs.diagram_paths import best_solutions, choose_best, requiring
from diagram_cases import diagram_of, exact_solutions, paths_of, random_structure


def cases(seed, n_instances):
    """Diagrams with whole scores, so that ties are common and sums exact, and some masks."""
    rng = np.random.default_rng(seed)
    for _ in range(60):
        structure = random_structure(rng)
        scores = rng.integers(-5, 6, (n_instances, structure.n_vars)).astype(float)
        scores[rng.random(scores.shape) < 0.15] = -np.inf
        diagram = diagram_of(structure, rng.permutation(structure.n_vars))
        yield diagram, scores, exact_solutions(structure)


def ranked_values(solutions, scores):
    values = (scores[list(selected)].sum() for selected in solutions)
    return sorted((value for value in values if value > -np.inf), reverse=True)


@pytest.mark.parametrize("n_instances", [1, 37])
def test_the_best_path_is_optimal_under_masks(n_instances):
    for diagram, scores, solutions in cases(0, n_instances):
        chosen, starts = np.ones(scores.shape, bool), np.arange(n_instances) * scores.shape[1]
        found = choose_best(diagram, starts, scores.ravel(), chosen.ravel())
        for row, y, has_one in zip(scores, chosen, found, strict=True):
            assert ([row[y].sum()] if has_one else []) == ranked_values(solutions, row)[:1]
            assert tuple(np.flatnonzero(y)) in solutions if has_one else not y.any()


@pytest.mark.parametrize("k", [1, 2, 7, 300])
def test_the_k_best_are_distinct_solutions_and_best_first(k):
    for diagram, scores, solutions in cases(k, 3):
        for row in scores:
            best = best_solutions(diagram, row, k)
            assert [row[y].sum() for y in best] == ranked_values(solutions, row)[:k]
            assert len({tuple(np.flatnonzero(y)) for y in best} & solutions) == len(best)


def test_requiring_variables_keeps_just_the_paths_that_select_them():
    rng = np.random.default_rng(0)
    for diagram, scores, solutions in cases(3, 1):
        for how_many in range(3):
            required = rng.integers(scores.shape[1], size=how_many)
            meeting = [selected for selected in solutions if set(required) <= set(selected)]
            assert sorted(paths_of(requiring(diagram, required))) == sorted(meeting)
