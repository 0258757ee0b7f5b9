import numpy as np
import pytest

import tagging
from amortilp import StructuredPerceptron
from amortilp.engine.engine import Engine


def test_weights_are_the_mean_over_all_visits(monkeypatch):
    """Replays training in plain numpy. The engine's answers are used only to break ties."""
    examples, answer, chosen = tagging.examples(15), Engine.answer, []

    def recording(self, batch):
        answers = answer(self, batch)
        chosen.append(np.isin(np.arange(len(batch.scores)), answers.selected))
        return answers

    monkeypatch.setattr(Engine, "answer", recording)
    fitted = StructuredPerceptron(max_epochs=3, random_state=5).fit(examples)

    random = np.random.default_rng(5)
    order = np.concatenate([random.permutation(len(examples)) for _ in range(3)])
    weights, seen = np.zeros(fitted.coef_.size), []
    for number, y in zip(order, chosen, strict=True):
        example = examples[number]
        direction = tagging.phi(example, example.gold) - tagging.phi(example, y)
        best = (tagging.constraints(example)[0] @ weights).min()
        assert direction @ weights == pytest.approx(best, abs=1e-9)
        weights = weights + direction
        seen.append(weights)
    assert fitted.coef_.ravel() == pytest.approx(np.mean(seen, axis=0))


@pytest.mark.parametrize("epsilon", [0, 0.1, "adaptive"])
def test_learns_a_separable_task(epsilon):
    perceptron = StructuredPerceptron(epsilon=epsilon).fit(tagging.examples(80, noise=0))
    assert perceptron.score(tagging.examples(100, seed=1, noise=0)) > 0.85
    assert perceptron.report_["instances"] == 80 * 12


@pytest.mark.parametrize("n_epochs", [1, 2, 7])
def test_adaptive_epsilon_shrinks_to_zero(n_epochs):
    perceptron = StructuredPerceptron(epsilon="adaptive", max_epochs=n_epochs)
    epsilons = [epoch.epsilon for epoch in perceptron.fit(tagging.examples(5)).history_]
    assert epsilons == sorted(epsilons, reverse=True)
    assert (len(epsilons), epsilons[-1]) == (n_epochs, 0)
    assert n_epochs == 1 or epsilons[0] > 0
