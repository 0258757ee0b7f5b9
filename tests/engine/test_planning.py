from amortilp.cache.shared import open_cache
from amortilp.engine.context import Context
from amortilp.engine.options import Options
from amortilp.engine.planning import Planner
from amortilp.engine.provers import Provers
from amortilp.engine.steps.table import STEPS
from oracle import class_of, problem_of


def plan_after(scheme="auto", **prices):
    """The steps, by name, once each of those given has taken that many seconds an answer."""
    context = Context(Options(scheme), open_cache("memory"))
    prover, planner = Provers(context).of(class_of(problem_of(2, []))), Planner(STEPS, context)
    for step, seconds in prices.items():
        for _ in range(2):
            prover.ledger.record(step, 100 * seconds, 100, 100, led=True)
    plan = planner.plan(prover)
    steps = planner.first_steps(prover)[0], plan.at_hand, plan.cached, plan.search, plan.dear
    return [step.name for stage in steps for step in stage], [step.name for step in plan.rivals]


def test_the_papers_schemes_take_none_of_the_other_steps():
    assert (
        plan_after("margin")[0] == plan_after("theorem1")[0] == ["entry", "close_entry", "solver"]
    )
    assert plan_after("none")[0] == ["solver"]


def test_the_cheaper_of_two_steps_leads_and_the_other_stays_a_rival():
    steps, rivals = plan_after(closed_form=2e-5, cases=5e-5)
    assert (steps.index("closed_form") < steps.index("cases"), rivals) == (True, ["cases"])
    steps, rivals = plan_after(closed_form=5e-5, cases=2e-5)
    assert ("closed_form" in steps, rivals) == (False, ["closed_form"])


def test_a_step_that_costs_far_more_than_the_solver_is_left_out():
    assert "long_cases" in plan_after(long_cases=0.02, solver=0.01)[0]
    steps, rivals = plan_after(long_cases=1.0, solver=0.01)
    assert ("long_cases" in steps, "long_cases" in rivals, steps[-1]) == (False, True, "solver")
