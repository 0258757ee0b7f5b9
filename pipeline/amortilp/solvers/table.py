"""The solvers, each a `Backend`. One is imported only when it is needed."""

from pkgutil import resolve_name

SOLVERS = {
    "cbc": "amortilp.solvers.cbc:Cbc",
    "highs": "amortilp.solvers.highs:Highs",
}


def check_solver(solver: str) -> None:
    """Raise SolverError if `solver` cannot run here."""
    resolve_name(SOLVERS[solver]).check_installed()
