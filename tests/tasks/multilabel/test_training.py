import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

from amortilp import InputError, MultiLabelModel, StructuredSVM
from amortilp.tasks.multilabel import training
from amortilp.tasks.multilabel.scaling import Scaling
from amortilp.tasks.multilabel.table import Table

PLAIN = np.random.default_rng(0).normal(size=(60, 3))
LABELS = PLAIN > 0
RARE = np.where(np.arange(60) % 10 == 0, 5000.0, 0.0)
# An area, a time stamp, a trace, a constant and a rare count.
UNSCALED = np.column_stack([PLAIN * [900, 1e3, 1e-7] + [0, 1.7e9, 0], np.full(60, 1987.1), RARE])


def table(features, labels=LABELS):
    names = [tuple(map(str, range(matrix.shape[1]))) for matrix in (features, labels)]
    return Table(csr_array(features), labels, *names, declared=True)


def test_features_of_any_size_are_learned_in_a_few_epochs():
    examples, finish = training.examples(table(UNSCALED))
    svm = StructuredSVM(max_epochs=30).fit(examples)
    assert svm.report_["converged"]
    for model in (finish(svm.coef_), training.independent(table(UNSCALED))):
        assert (model.predict(UNSCALED) == LABELS).mean() > 0.92


def test_scaling_changes_no_score_and_leaves_ordinary_features_alone():
    features = csr_array(np.column_stack([UNSCALED, PLAIN]))
    scaling, weights = Scaling.of(features), np.random.default_rng(1).normal(size=(9, 2))
    scaled, undone = scaling.applied(features).toarray(), scaling.undone(weights)
    assert features @ undone[:8] + undone[8] == pytest.approx(scaled @ weights[:8] + weights[8])
    assert (scaled[:, 5:] == PLAIN).all() and (scaled[:, 4] == (RARE > 0)).all()


def test_labels_fitted_a_few_at_a_time_get_the_same_weights(monkeypatch):
    together = training.independent(table(PLAIN)).weights
    monkeypatch.setattr(training, "_CELLS_AT_ONCE", 120)
    assert training.independent(table(PLAIN)).weights == pytest.approx(together, abs=1e-3)


def test_too_many_labels_for_pairwise_terms():
    with pytest.raises(InputError, match="limits of 300 labels"):
        training.examples(table(PLAIN[:2], np.ones((2, 301), bool)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_matched_to_the_features_by_name(frame):
    model = MultiLabelModel(("a", "b"), ("x", "y"), np.vstack([np.eye(2), np.zeros((3, 2))]))
    assert model.predict(frame({"b": [1.0], "a": [-1.0]})).tolist() == [[False, True]]
    assert model.predict(frame({"p": [1.0], "q": [-1.0]})).tolist() == [[True, False]]
    with pytest.raises(InputError, match="'b' is at position 0"):
        model.predict(frame({"b": [1.0], "q": [-1.0]}))
