import numpy as np

from amortilp.proofs.combination import combination_proves, nearest
from amortilp.proofs.groups import no_groups
from oracle import INF

# With at most one of three chosen, the first leads by 1 under either of these.
ENTRIES, Y, MARGINS = np.array([[2.0, 1, -3], [2.0, -3, 1]]), np.arange(3) == 0, np.ones(2)


def proves(scores, weights):
    scores, weights = np.array(scores, float), np.array(weights, float)
    return combination_proves(no_groups(3), scores, ENTRIES, Y, MARGINS, weights)


def test_two_entries_prove_together_what_neither_does_alone():
    assert [proves([2, -0.6, -0.6], each) for each in ([1, 0], [0, 1], [0.5, 0.5])] == [
        False,
        False,
        True,
    ]


def test_no_weights_prove_a_wrong_solution():
    weights = np.random.default_rng(0).normal(size=(200, 2))
    assert not any(proves([1, 1.1, -9], each) for each in weights)


def test_the_nearest_entries_mask_nothing_that_the_scores_allow():
    entries = np.array([[9.0, 9], [1, -INF], [2, 2]])
    assert nearest(np.ones(2), entries, 3).tolist() == [2, 0]
