import numpy as np
import pytest

from amortilp.model.structure import definition_of
from amortilp.proofs.closed_form import closed_form_of
from amortilp.proofs.listing import GAVE_UP, list_each, listing_for
from amortilp.proofs.ordering import keyed, pop, push
from amortilp.proofs.relaxation import relaxation_of
from amortilp.proofs.requirements import mask_rivals
from oracle import INF, problem_of, random_problem

ONLY = np.zeros(1, np.int64)


def listed(problem, scores, k):
    own = definition_of(problem.structure).equivalence_class
    form = closed_form_of(own, relaxation_of(own))
    counts, ends, selected = ONLY.copy(), np.zeros(k + 1, np.int64), np.empty(k * 30, np.int64)
    batch = ONLY, np.array([0, own.n_vars]), scores, np.zeros(0, np.bool_)
    room = listing_for(own.n_vars, form.groups, own.forest, k)
    list_each(form, own.forest, room, k, *batch, counts, ends, selected)
    if counts[0] == GAVE_UP:
        return None
    return [tuple(selected[ends[s] : ends[s + 1]]) for s in range(counts[0])]


def test_it_lists_every_solution_once_and_in_order():
    rng, complete = np.random.default_rng(0), 0
    for problem in (random_problem(rng) for _ in range(60)):
        scores = rng.choice([-INF, -2, -1, 0, 1, 1, 2, 3], problem.n_vars)
        if (solutions := listed(problem, scores, 1024)) is not None:
            usable = problem.feasible[problem.values(scores) > -INF]
            assert sorted(solutions) == sorted(tuple(np.flatnonzero(y)) for y in usable)
            values = [scores[list(solution)].sum() for solution in solutions]
            assert values == sorted(values, reverse=True)
            complete += 1
    assert complete > 45


def test_it_gives_up_where_few_assignments_are_feasible():
    assert listed(problem_of(20, [(0, dict.fromkeys(range(20), 1), 3)]), np.ones(20), 2) is None


def test_a_heap_gives_the_least_first():
    keys, heap = np.random.default_rng(0).random(30), keyed(30)
    for size, key in enumerate(keys):
        push(heap, size, key, size)
    assert [pop(heap, size) for size in range(30, 0, -1)] == keys.argsort().tolist()


@pytest.mark.parametrize(
    ("required", "masked"), [([1], [0, 2, 4]), ([3], [4]), ([0, 1], None), ([4], None), ([5], None)]
)
def test_a_requirement_masks_its_rivals_or_is_impossible(required, masked):
    problem = problem_of(6, [(1, {0: 1, 1: 1, 2: 1}, 1), (0, {5: 1}, 0)])
    groups = relaxation_of(definition_of(problem.structure).equivalence_class).groups
    scores, possible = np.array([1, 1, 1, 1, -INF, 1]), np.empty(1, np.bool_)
    mask_rivals(groups, ONLY, np.array([0, 6]), scores, np.isin(range(6), required), possible)
    assert (np.flatnonzero(scores == -INF).tolist() if possible[0] else None) == masked
