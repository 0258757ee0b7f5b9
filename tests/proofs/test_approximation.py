import numpy as np

from amortilp.cache.entry import Entry
from amortilp.cache.index import Index
from amortilp.proofs.approximation import find_close
from amortilp.proofs.groups import no_groups
from oracle import INF, class_of, problem_of


def test_a_close_entry_loses_no_more_than_its_bound_and_a_far_one_is_refused():
    rng = np.random.default_rng(0)
    problem, scores = problem_of(8, [(-INF, dict(enumerate(rng.random(8))), 1.5)]), rng.random(8)
    best, y = problem.feasible[problem.values(scores).argmax()], np.empty(8, bool)
    index = Index(class_of(problem))
    index.extend([Entry(scores, np.flatnonzero(best), 0.0, "")])
    for near in scores * rng.uniform(0.7, 1.3, (50, 8)):
        bound = find_close(no_groups(8), index.entries, 0.5, near, y)
        assert problem.loss(near, y) <= bound <= 0.5 * near.sum()
    assert find_close(no_groups(8), index.entries, 0.5, -scores, y) == INF
