import pickle

import numpy as np
import pytest

from amortilp import InputError, Structure
from amortilp.model import definition
from amortilp.model.structure import definition_of

INF = np.inf


def random_bounds(rng, n_rows):
    return rng.choice([-INF, -1, -0.0, 0], n_rows), rng.choice([0, 1, 2, INF], n_rows)


@pytest.mark.parametrize("seed", range(60))
def test_the_class_is_that_of_a_new_structure(seed):
    """Rows are few and short, so that many repeat, cancel or are empty."""
    rng = np.random.default_rng(seed)
    indptr = np.r_[0, rng.integers(0, 4, 5).cumsum()]
    terms = 3, indptr, rng.integers(0, 3, indptr[-1]), rng.choice([-2, -1, 0, 1], indptr[-1])
    relax = rng.random(5) < 0.5
    structure = Structure.from_csr(*terms, *random_bounds(rng, 5), relax)
    for _ in range(10):
        changed = rng.random(5) < 0.25
        lower, upper = np.where(changed, random_bounds(rng, 5), [structure.lower, structure.upper])
        made, anew = (
            structure.with_bounds(lower, upper),
            Structure.from_csr(*terms, lower, upper, relax),
        )
        assert made.class_key == anew.class_key
        assert (definition_of(made).canonical_relax == definition_of(anew).canonical_relax).all()
        structure = made if rng.random() < 0.2 else structure


def test_a_new_budget_sorts_nothing_and_leaves_the_rest(monkeypatch):
    structure = Structure([[-3, -4], [1, 1]], [-5, 0], [0, 2], names=["a", "b"], sense="min")
    key = structure.class_key
    monkeypatch.delattr(definition, "canonicalize")
    budget = np.array([-7.0, 0.0])
    made = structure.with_bounds(budget)
    budget[0] = 0
    assert (made.lower.tolist(), made.upper.tolist()) == ([-7, 0], [0, 2])
    assert (made.names, made.sense, structure.lower[0]) == (("a", "b"), "min", -5)
    assert key == structure.with_bounds().class_key != made.class_key
    assert pickle.loads(pickle.dumps(made)).class_key == made.class_key


@pytest.mark.parametrize(
    ("upper", "message"), [([1, 2], "2 values for 1 rows"), (-1, "row 0"), (np.nan, "row 0")]
)
def test_bad_bounds_are_refused(upper, message):
    with pytest.raises(InputError, match=message):
        Structure([[1, 1]], 0, 1).with_bounds(upper=upper)
