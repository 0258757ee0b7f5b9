import numpy as np
import pytest

from amortilp.model.structure import definition_of
from amortilp.proofs import multipliers
from amortilp.proofs.closed_form import closed_form_of, measure
from amortilp.proofs.groups import choose_best
from amortilp.proofs.relaxation import relaxation_of
from amortilp.search import stepping
from amortilp.search.subgradient import search_of, settle
from oracle import random_problem


def searches(rng):
    for _ in range(80):
        equivalence_class = definition_of(random_problem(rng).structure).equivalence_class
        form = closed_form_of(equivalence_class, relaxation_of(equivalence_class))
        yield form._replace(rounds_off=False), search_of(form)


@pytest.mark.parametrize("seed", range(4))
def test_columns_give_the_rows_activities_to_the_last_bit(seed):
    rng = np.random.default_rng(seed)
    for form, search in searches(rng):
        y, by_rows = rng.random(len(search.adjusted)) < 0.5, np.empty_like(search.duals)
        assert measure(form, y) == multipliers.measure_rows(form.coupling, y, by_rows)
        assert search.duals[multipliers.ACTIVITY].tolist() == by_rows[multipliers.ACTIVITY].tolist()


@pytest.mark.parametrize("seed", range(4))
def test_visiting_what_changed_takes_the_steps_of_visiting_everything(seed):
    rng, longest = np.random.default_rng(seed), 0
    for form, search in searches(rng):
        groups, coupling = form.groups, form.coupling
        for scores in rng.normal(size=(3, len(search.adjusted))):
            y = np.empty(len(scores), np.bool_)
            choose_best(groups, scores, y)
            search.adjusted[:], search.duals[:] = scores, 0.0
            measure(form, y)
            plain_y, duals, adjusted = y.copy(), search.duals.copy(), scores.copy()

            rounds = 25 - settle(groups, coupling, search, y, 0.3, 0.0, 25)
            for _ in range(rounds):
                stepping.step_multipliers(coupling, duals, 0.3)
                multipliers.adjust_scores(coupling, scores, duals, adjusted)
                choose_best(groups, adjusted, plain_y)
                multipliers.measure_rows(coupling, plain_y, duals)
            assert y.tolist() == plain_y.tolist()
            assert search.duals == pytest.approx(duals)
            longest = max(longest, rounds)
    assert longest == 25
