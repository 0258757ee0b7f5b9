"""Solve proved instances again, as a check on the proofs, the cache and whatever filled it."""

import numpy as np

from amortilp.engine.batch import OPTIMAL
from amortilp.engine.context import Context
from amortilp.engine.provers import Provers
from amortilp.engine.worksheet import Worksheet
from amortilp.errors import AuditError
from amortilp.proofs.groups import value_of
from amortilp.proofs.tolerance import TOLERANCE, scale_of


def audit(sheet: Worksheet, provers: Provers, context: Context, rng: np.random.Generator) -> None:
    """Raise AuditError if a sampled answer is infeasible, or a solver finds a better one."""
    by_solver = np.array([source == "solver" for _, source in sheet.labels])
    proved = (sheet.status == OPTIMAL) & ~by_solver[sheet.step]
    sampled = proved & (rng.random(len(proved)) < context.options.audit)
    for definition, instances in sheet.groups:
        for instance in instances[sampled[instances]].tolist():
            scores, y = sheet.view(instance)
            prover = provers.of(definition.equivalence_class)
            solver = prover.solver()
            (outcome,) = solver.rank(scores, 1, sheet.required_of(instance))
            value = value_of(scores, y)
            if not definition.equivalence_class.allows(y):
                fault = "breaks a constraint"
            elif outcome.value - value > TOLERANCE * scale_of(scores, outcome.value):
                fault = f"is {outcome.value - value:g} short of what {solver.build} finds"
            else:
                context.counters.audited += outcome.status == "optimal"
                continue
            raise AuditError(
                f"audit failed: the step {sheet.labels[sheet.step[instance]][0]}'s "
                f"answer {fault}. It selects {np.flatnonzero(y).tolist()} in class "
                f"{definition.equivalence_class.key}. Do not use this run's answers; "
                "`amortilp cache verify` finds wrong cache entries"
            )
    context.lap("audit")
