from itertools import pairwise, product

import numpy as np

from amortilp.tasks.relations.tag_chain import tag_probabilities


def test_probabilities_are_those_of_all_consistent_sequences():
    def follows(before, tag):
        is_open, goes_on = before in (2, 3, 6, 7), tag in (3, 4, 7, 8)
        return is_open == goes_on and (not is_open or (before > 4) == (tag > 4))

    scores = np.random.default_rng(0).normal(0, 3, (5, 9))
    scores[2, 1::4] = -np.inf
    expected = np.zeros((4, 9))
    for tags in product(range(9), repeat=4):
        if all(follows(*pair) for pair in pairwise([0, *tags, 0])):
            expected[range(4), tags] += np.exp(scores[range(1, 5), tags].sum())
    found = tag_probabilities(scores, np.array([0, 1, 1, 5]))
    assert np.allclose(found[1:], expected / expected.sum(axis=1, keepdims=True))
