"""Reads the constraints of a PuLP model, in PuLP 3.3 or 4."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pulp

from amortilp.arrays import Flags, offsets_of
from amortilp.errors import InputError
from amortilp.model.domains import Domains, with_domains
from amortilp.model.rows import Rows


def columns_of(
    problem: Any, variables: Iterable[Any] | None, relax: Iterable[str]
) -> dict[str, Any]:
    """The arguments of `Structure.from_csr` for this problem."""
    if not isinstance(problem, pulp.LpProblem):
        raise InputError(f"from_pulp needs a pulp.LpProblem, not a {type(problem).__name__}")
    if problem.has_sos() if hasattr(problem, "has_sos") else problem.sos1 or problem.sos2:
        raise InputError("special ordered sets are not supported: write them as linear constraints")
    domains = _domains(_in_order(problem, variables))
    rows = with_domains(_rows(problem.constraints(), list(domains.names)), domains)
    return {
        "n_vars": len(domains.names),
        **rows._asdict(),
        "relax": _relax_flags(problem, relax, rows.n_rows),
        "names": domains.names,
        "sense": "max" if problem.sense == pulp.LpMaximize else "min",
    }


def _in_order(problem: Any, wanted: Iterable[Any] | None) -> list[Any]:
    # Solving or writing a problem with no objective leaves this placeholder in it.
    own = [variable for variable in problem.variables() if variable.name != "__dummy"]
    for name, count in Counter(variable.name for variable in own).most_common(1):
        if count > 1:
            raise InputError(f"{count} variables are named {name}: give each its own name")
    if wanted is None:
        return own
    by_name = {variable.name: variable for variable in own}
    # PuLP 3 knows nothing of a variable that no constraint uses, so one may be new here.
    ordered = [by_name.get(item, item) if isinstance(item, str) else item for item in wanted]
    for item in ordered:
        if not isinstance(item, pulp.LpVariable):
            raise InputError(
                f"`variables` holds {item!r}, which is no variable of the problem: "
                "give a flat list of PuLP's variables or their names"
            )
    if missing := by_name.keys() - {variable.name for variable in ordered}:
        raise InputError(f"`variables` must list every variable, but lacks {min(missing)}")
    return ordered


def _domains(variables: list[Any]) -> Domains:
    return Domains(
        [variable.name for variable in variables],
        np.array([_bound(variable.lowBound, -math.inf) for variable in variables]),
        np.array([_bound(variable.upBound, math.inf) for variable in variables]),
        np.array([variable.cat != pulp.LpContinuous for variable in variables], np.bool_),
    )


def _rows(constraints: list[Any], names: list[str]) -> Rows:
    column = {name: index for index, name in enumerate(names)}
    terms = [
        [(column[variable.name], weight) for variable, weight in row.items() if weight]
        for row in constraints
    ]
    return Rows(
        offsets_of([len(row) for row in terms]),
        np.array([index for row in terms for index, _ in row], np.int64),
        np.array([weight for row in terms for _, weight in row], np.float64),
        np.array([_bound(row.getLb(), -math.inf) for row in constraints]),
        np.array([_bound(row.getUb(), math.inf) for row in constraints]),
    )


def _relax_flags(problem: Any, relax: Iterable[str], n_rows: int) -> Flags:
    row_named = {row.name: number for number, row in enumerate(problem.constraints())}
    flags = np.zeros(n_rows, np.bool_)
    for name in [relax] if isinstance(relax, str) else relax:
        # PuLP writes an underscore for some characters of a name, such as a space.
        stored = str(name).translate(pulp.LpAffineExpression.trans)
        if stored not in row_named:
            raise InputError(f"`relax` names {name!r}, but the problem has no such constraint")
        flags[row_named[stored]] = True
    return flags


def _bound(value: float | None, none: float) -> float:
    return none if value is None else float(value)
