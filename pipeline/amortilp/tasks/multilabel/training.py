"""What `amortilp train` needs of the multi-label task."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from amortilp.arrays import Flags, Floats
from amortilp.engine.engine import Engine
from amortilp.errors import InputError
from amortilp.files.compression import plain_suffix
from amortilp.learn.example import Example
from amortilp.tasks.evaluation import data_files
from amortilp.tasks.multilabel.label_list import labels_of
from amortilp.tasks.multilabel.model import MultiLabelModel, best_labels, examples_of
from amortilp.tasks.multilabel.reading import check_features, read_table
from amortilp.tasks.multilabel.scaling import Scaling
from amortilp.tasks.multilabel.table import Table

HELD_OUT = 5
"""Without a test file, one row in this many is held out."""

MAX_VARIABLES = 30_000_000
"""Over all examples. Each takes about 80 bytes while training."""

MAX_PAIRED_LABELS = 300
"""An instance then has 45,000 variables."""

_CELLS_AT_ONCE = 2_000_000


def load(
    path: str | Path, test_path: str | Path | None = None, labels: str | None = None
) -> tuple[Table, Table]:
    """The training rows and the test rows."""
    suffixes = {plain_suffix(file.name) for file in Path(path).glob("*")}
    path, test_file = data_files(path, ".arff" if ".arff" in suffixes else None)
    test_path = test_path or test_file
    table = read_table(path, None if labels is None else labels_of(labels))
    if not table.labels.any():
        raise InputError(f"no row of {path} has a label, so there is nothing to learn")
    if test_path is not None:
        test = read_table(test_path, table.label_names)
        check_features(test, test_path, table.feature_names)
        return table, test
    if len(table) < HELD_OUT:
        raise InputError(f"{path} has too few rows to hold some out for testing; give --test")
    held_out = np.arange(1, len(table) + 1) % HELD_OUT == 0
    return table.take(np.flatnonzero(~held_out)), table.take(np.flatnonzero(held_out))


def independent(train: Table, seed: int = 0) -> MultiLabelModel:
    """A logistic regression for each label, with an L2 penalty of `½‖w‖²` and no pairwise terms."""
    scaling, n_labels = Scaling.of(train.features), len(train.label_names)
    features = scaling.applied(train.features)
    # The optimiser holds some thirty copies of its weights, so it gets a few labels at a time.
    step = max(1, _CELLS_AT_ONCE // max(features.shape))
    weights = np.zeros((features.shape[1] + 1 + n_labels, n_labels))
    for some in (slice(first, first + step) for first in range(0, n_labels, step)):
        weights[:-n_labels, some] = _regressions(features, train.labels[:, some])
    return MultiLabelModel(train.feature_names, train.label_names, scaling.undone(weights))


def _regressions(features: csr_array, labels: Flags) -> Floats:
    """A column a label: its weights, then its bias."""
    signs, n_labels = np.where(labels, 1.0, -1.0), labels.shape[1]

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights, bias = flat[:-n_labels], flat[-n_labels:]
        margins = signs * (features @ weights.reshape(-1, n_labels) + bias)
        slopes = -signs * expit(-margins)
        gradient = np.append((features.T @ slopes).ravel() + weights, slopes.sum(axis=0))
        return np.logaddexp(0, -margins).sum() + weights @ weights / 2, gradient

    start = np.zeros((features.shape[1] + 1) * n_labels)
    fitted = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 500})
    return fitted.x.reshape(-1, n_labels)


def examples(
    train: Table, seed: int = 0
) -> tuple[list[Example], Callable[[Floats], MultiLabelModel]]:
    """The examples, and the function that makes a model of the weights learned from them."""
    n_labels = len(train.label_names)
    if n_labels > MAX_PAIRED_LABELS or len(train) * n_labels * (n_labels + 1) // 2 > MAX_VARIABLES:
        raise InputError(
            f"{len(train):,} rows with a variable for each pair of {n_labels:,} labels are past "
            f"the limits of {MAX_PAIRED_LABELS} labels and {MAX_VARIABLES:,} variables; "
            "keep fewer labels, or use --learner independent"
        )
    scaling = Scaling.of(train.features)
    return examples_of(
        scaling.applied(train.features), train.labels
    ), lambda weights: MultiLabelModel(
        train.feature_names, train.label_names, scaling.undone(weights)
    )


def evaluate(model: MultiLabelModel, test: Table, engine: Engine) -> dict[str, float]:
    """Percentages. `f1` is micro-averaged, and a label that training never saw counts as missed."""
    predicted = best_labels(model, test.features_named(model.feature_names), engine)
    right = predicted & test.labels_named(model.label_names)
    n_right, n_predicted, n_gold = (flags.sum(axis=1) for flags in (right, predicted, test.labels))
    figures = {
        "f1": 2 * n_right.sum() / max(n_predicted.sum() + n_gold.sum(), 1),
        "precision": n_right.sum() / max(n_predicted.sum(), 1),
        "recall": n_right.sum() / max(n_gold.sum(), 1),
        "exact_match": np.mean((n_right == n_predicted) & (n_right == n_gold)),
    }
    return {name: 100 * float(value) for name, value in figures.items()}
