"""The solvers. One is imported only when it is needed."""

from pkgutil import resolve_name
from typing import NamedTuple


class Listed(NamedTuple):
    """Where a solver's `Backend` is, and a function that raises SolverError if it cannot run."""

    backend: str
    check: str | None = None


SOLVERS = {
    "cbc": Listed("amortilp.solvers.cbc:Cbc", "amortilp.solvers.cbc_program:check_cbc"),
    "highs": Listed("amortilp.solvers.highs:Highs"),
}


def check_solver(solver: str) -> None:
    if check := SOLVERS[solver].check:
        resolve_name(check)()
