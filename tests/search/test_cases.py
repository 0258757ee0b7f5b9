import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from amortilp import Amortizer, Structure, waiting
from amortilp.proofs.relaxation import relaxation_of
from amortilp.search import branching, cases, simplex
from amortilp.search.cases import CaseSearch
from oracle import INF, class_of, problem_of, random_problem, random_scores


def search_for(problem):
    return CaseSearch(class_of(problem), relaxation_of(class_of(problem)).allowed)


def check(problem, scores, found):
    if problem.optimum(scores) == -INF:
        assert len(found.solutions) == 0
    else:
        assert problem.loss(scores, found.solutions[0]) <= problem.tolerance(scores) / 10


@pytest.mark.parametrize("seed", range(3))
def test_every_small_instance_is_proved(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        problem = random_problem(rng)
        search = search_for(problem)
        for scores in random_scores(rng, problem.n_vars, 5):
            found = search.best(scores)
            assert found.proved
            check(problem, scores, found)


def test_cuts_that_a_class_keeps_lose_no_optimum_of_later_instances(monkeypatch):
    monkeypatch.setattr(cases, "_QUICK_WORK", 4)
    rng, n_cuts = np.random.default_rng(0), 0
    for _ in range(10):
        weights = rng.integers(5, 30, (3, 12))
        problem = problem_of(12, [(-INF, dict(enumerate(row)), row.sum() // 2) for row in weights])
        search = search_for(problem)
        for scores in random_scores(rng, 12, 8):
            check(problem, np.abs(scores, where=scores > -1e8, out=scores), search.best(scores))
        n_cuts += search._pool.n_rows[0] - 3
    assert n_cuts > 10


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "fault", ["wrong multipliers", "false empty", "false cut-off", "wrong point"]
)
def test_a_broken_search_gives_no_wrong_answer(fault, monkeypatch):
    rng, n_proved = np.random.default_rng(0), 0

    def broken(basis, *rest):
        ending, n_rows = simplex.optimize(basis, *rest)
        if fault == "wrong multipliers":
            basis.line[:n_rows] *= rng.normal(1, 2, n_rows)
        elif fault == "wrong point":
            basis.value[:] = rng.integers(0, 2, len(basis.value))
        elif rng.random() < 0.5:
            ending = simplex.EMPTY if fault == "false empty" else simplex.CUT_OFF
        return ending, n_rows

    monkeypatch.setattr(branching, "optimize", broken)
    monkeypatch.setattr(cases, "prove_each", branching.prove_each.py_func)
    for _ in range(40):
        problem = random_problem(rng)
        (scores,) = random_scores(rng, problem.n_vars, 1)
        if (found := search_for(problem).best(scores, seconds=5e-5)).proved:
            check(problem, scores, found)
            n_proved += 1
    assert n_proved > 15


def market_split():
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 100, (6, 60))
    return Structure(weights, -INF, weights @ (rng.random(60) < 0.5)), weights.sum(axis=0) * 1.0


def test_a_search_with_no_budget_stops_at_its_deadline():
    problem = problem_of(0, [])
    problem.structure, scores = market_split()
    found = search_for(problem).best(scores, deadline=time.monotonic() + 0.3)
    assert not found.proved


def test_an_instance_that_nothing_can_finish_is_unsolved_at_the_time_limit():
    result = Amortizer(solver="highs", time_limit=0.4).solve(*market_split())
    assert (result.status, result.error) == ("unsolved", "the time limit was reached")


def test_ctrl_c_stops_a_long_search_and_the_engine_still_works():
    program = """
import signal, numpy as np, amortilp
from amortilp.engine.steps import cases
cases._LONG_SECONDS = 1e6
rng = np.random.default_rng(0)
weights = rng.integers(1, 100, (6, 60))
market_split = amortilp.Structure(weights, -np.inf, weights @ (rng.random(60) < 0.5))
engine = amortilp.Amortizer()
engine.solve(market_split, rng.random(60))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(2)
try:
    engine.solve(market_split, weights.sum(axis=0))
except KeyboardInterrupt:
    print(engine.solve(market_split, rng.random(60)).status, engine.report()["solver_runs"])
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=300)
    assert process.stdout == b"optimal 0\n", process.stderr


def test_a_search_that_does_not_stop_in_time_shares_nothing_with_the_next(monkeypatch):
    problem, scores = problem_of(3, [(0, {0: 2, 1: 3, 2: 4}, 5)]), np.array([3.0, 4.0, 6.0])
    search, released, stuck = search_for(problem), threading.Event(), []
    with monkeypatch.context() as patch:
        patch.setattr(waiting, "_STOPPING_SECONDS", 0.01)
        patch.setattr(cases, "_UNWATCHED_WORK", 0)
        patch.setattr(cases, "prove_each", lambda *given: (stuck.extend(given), released.wait()))
        assert not search.best(scores, deadline=time.monotonic() + 0.05).proved
    found = search.best(scores)
    released.set()
    assert (found.proved, found.solutions.tolist()) == (True, [[True, True, False]])
    assert stuck[3].limits["stop"].all()
