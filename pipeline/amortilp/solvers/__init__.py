"""CBC and HiGHS, made exact, and the margin solve. A solver is imported only when it is needed."""

from amortilp.model.rows import Rows
from amortilp.solvers.backend import Backend


def open_backend(solver: str, n_vars: int, rows: Rows) -> Backend:
    if solver == "highs":
        from amortilp.solvers.highs import Highs

        return Highs(n_vars, rows)
    from amortilp.solvers.cbc import Cbc

    return Cbc(n_vars, rows)


def check_solver(solver: str) -> None:
    """Raise SolverError if `solver` cannot run here. HiGHS comes whole with its package."""
    if solver == "cbc":
        from amortilp.solvers.cbc import find_cbc

        find_cbc()
