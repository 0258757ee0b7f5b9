from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import LinearConstraint, minimize

import tagging
from amortilp import Example, InputError, SolverError, StructuredPerceptron, StructuredSVM
from amortilp.cache import index
from amortilp.engine.engine import Engine
from amortilp.learn import inference


def enumerated_optimum(examples, C):
    """The primal QP over weights and slacks, with a row for every solution, solved by SLSQP."""
    directions, losses = zip(*map(tagging.constraints, examples), strict=True)
    own_slack = block_diag(*(np.ones((len(loss), 1)) for loss in losses))
    rows = np.hstack([np.vstack(directions), own_slack])
    n_weights = directions[0].shape[1]
    curvature = np.append(np.ones(n_weights), np.full(len(examples), 2 * C))
    result = minimize(
        lambda x: (x @ (curvature * x) / 2, curvature * x),
        np.zeros(len(curvature)),
        jac=True,
        method="SLSQP",
        constraints=LinearConstraint(rows, lb=np.concatenate(losses)),
        options={"ftol": 1e-11, "maxiter": 1000},
    )
    assert (rows @ result.x >= np.concatenate(losses) - 1e-7).all()
    return result.fun, result.x[:n_weights]


@pytest.mark.parametrize("epsilon", [0, "adaptive"])
@pytest.mark.parametrize("scheme", ["none", "theorem1", "margin", "auto"])
def test_reaches_the_optimum_of_the_enumerated_qp(scheme, epsilon):
    examples = tagging.examples(12)
    objective, weights = enumerated_optimum(examples, C=0.5)
    svm = StructuredSVM(C=0.5, tol=1e-8, scheme=scheme, epsilon=epsilon).fit(examples)
    assert svm.report_["converged"]
    assert svm.report_["primal_objective"] == pytest.approx(objective, rel=1e-7)
    assert svm.coef_.ravel() == pytest.approx(weights, abs=1e-3)
    assert all(epoch.dual_objective <= objective * (1 + 1e-9) for epoch in svm.history_)


def test_losses_masks_shared_weights_and_infeasible_gold():
    random, examples = np.random.default_rng(1), []
    for plain in tagging.examples(10):
        n_vars = len(plain.gold)
        examples.append(
            Example(
                plain.structure,
                plain.features,
                random.integers(0, plain.features.shape[0], n_vars),
                random.integers(-1, tagging.N_LABELS, n_vars),
                random.random(n_vars) < 0.4,
                loss=random.integers(0, 3, n_vars),
                forbidden=(random.random(n_vars) < 0.3) & (plain.label > 0),
            )
        )
    svm = StructuredSVM(C=0.3, tol=1e-8).fit(examples)
    objective, _ = enumerated_optimum(examples, C=0.3)
    assert svm.report_["primal_objective"] == pytest.approx(objective, rel=1e-7)


def test_neither_sense_nor_batch_size_changes_the_model(monkeypatch):
    expected = StructuredSVM(tol=1e-9).fit(tagging.examples(15)).coef_
    monkeypatch.setattr(inference, "BATCH_EXAMPLES", 7)
    svm = StructuredSVM(tol=1e-9).fit(tagging.examples(15, sense="min"))
    assert svm.coef_ == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "params", [{"epsilon": 10.0}, {"epsilon": "adaptive"}, {"epsilon": 1.0, "max_epochs": 3}]
)
def test_the_reported_objective_is_the_true_one(params):
    examples = tagging.examples(40)
    svm = StructuredSVM(scheme="theorem1", **params).fit(examples)
    report = svm.report_
    true = tagging.primal_objective(examples, svm.coef_, svm.C)
    assert report["by_status"]["approximate"] > 0
    assert report["primal_objective"] == pytest.approx(true, rel=1e-9)
    assert report["duality_gap"] == pytest.approx(1 - report["dual_objective"] / true)
    assert report["converged"] == (report["duality_gap"] <= svm.tol)
    assert report["instances"] == len(examples) * report["epochs"]


def test_adaptive_training_spares_the_solver():
    examples = tagging.examples(100)
    plain = StructuredSVM(scheme="none").fit(examples).report_
    amortized = StructuredSVM(scheme="theorem1", epsilon="adaptive").fit(examples).report_
    assert plain["solver_instances"] == plain["instances"]
    assert amortized["solver_instances"] < plain["solver_instances"]
    assert amortized["primal_objective"] == pytest.approx(plain["primal_objective"], rel=1e-3)


def test_a_full_cache_stays_bounded_and_changes_no_objective(monkeypatch):
    examples, extend, sizes = tagging.examples(40), index.Index.extend, []

    def measured(self, entries):
        extend(self, entries)
        sizes.append(len(self))

    monkeypatch.setattr(index, "MAX_ENTRIES", 16)
    monkeypatch.setattr(index.Index, "extend", measured)
    report = StructuredSVM(scheme="theorem1", epsilon="adaptive").fit(examples).report_
    assert max(sizes) <= 16 < report["solver_instances"] / 4
    expected = StructuredSVM().fit(examples).report_["primal_objective"]
    assert report["primal_objective"] == pytest.approx(expected, rel=1e-3)


def test_running_out_of_epochs_warns(caplog):
    svm = StructuredSVM(max_epochs=2).fit(tagging.examples(20))
    assert not svm.report_["converged"]
    assert "after 2 epochs" in caplog.text


@pytest.mark.parametrize("known", ["gold", "held"])
def test_stops_when_inference_is_worse_than_a_known_solution(monkeypatch, known):
    """In the second epoch the engine returns the worst solution, or else the gold one."""
    examples, answer, calls = tagging.examples(10), Engine.answer, []
    gold = np.concatenate([example.gold for example in examples]).astype(float)

    def faulty(self, batch):
        calls.append(batch)
        wrong = replace(batch, scores=gold if known == "held" else -batch.scores)
        return answer(self, wrong if len(calls) == 2 else batch)

    monkeypatch.setattr(Engine, "answer", faulty)
    learner = StructuredSVM()
    if known == "gold":  # The perceptron holds nothing else, and its second call has weights.
        learner = StructuredPerceptron()
        examples = examples[:1]
    with pytest.raises(SolverError, match="less than one already known"):
        learner.fit(examples)
    assert len(calls) == 2


def test_an_example_without_a_solution_is_named():
    examples = tagging.examples(3)
    last = examples.pop()
    blocked = Example(last.structure, last.features, gold=last.gold, forbidden=last.part == 0)
    with pytest.raises(InputError, match="example 2 has no feasible solution"):
        StructuredSVM().fit([*examples, blocked])
