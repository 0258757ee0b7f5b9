import numpy as np
import pytest

from amortilp.model.activity import holds
from amortilp.model.structure import definition_of
from amortilp.proofs.tightening import tighten
from amortilp.solvers.conditioning import condition, with_interior
from oracle import INF, Problem

WEIGHTS = {
    "near multiples": lambda rng: 1e8 * rng.choice([-2, -1, 1, 1], 8) + rng.integers(-4, 5, 8),
    "decimals": lambda rng: rng.integers(-300, 300, 8) / 100,
    "thirds": lambda rng: rng.choice([-1, 1, 2], 8) / 3,
    "many magnitudes": lambda rng: rng.normal(size=8) * 10.0 ** rng.integers(-12, 13, 8),
    "huge": lambda rng: np.rint(rng.normal(size=8) * 1e17),
}


def allowed_by_conditioned_rows(problem):
    rows = definition_of(problem.structure).equivalence_class.rows
    model = condition(tighten(rows, np.ones(rows.n_rows, bool), np.ones(problem.n_vars, bool)))
    if model is None:
        return set()
    allowed = {y.tobytes() for y in problem.points if holds(model, y)}
    loosened = with_interior(model)
    assert allowed == {y.tobytes() for y in problem.points if holds(loosened, y)}
    return allowed


@pytest.mark.parametrize("kind", WEIGHTS)
def test_no_feasible_point_is_lost_and_plain_rows_gain_none(kind):
    rng = np.random.default_rng(0)
    for _ in range(25):
        weights = WEIGHTS[kind](rng)
        bound = sum(weights[rng.random(8) < 0.5]) + rng.choice([0, 0, 1, -1, 0.004, 3e7])
        lower, upper = [(-INF, bound), (bound, INF), (bound, bound)][rng.integers(3)]
        problem = Problem(weights[None], np.array([lower]), np.array([upper]))
        feasible, allowed = (
            {y.tobytes() for y in problem.feasible},
            allowed_by_conditioned_rows(problem),
        )
        assert feasible <= allowed if kind in ("many magnitudes", "huge") else feasible == allowed
