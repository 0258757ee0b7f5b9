"""Variables as modelling tools declare them, with bounds and a type, reduced to 0-1 variables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.errors import InputError
from amortilp.model.rows import ROW_TOLERANCE, Rows


@dataclass(frozen=True)
class Domains:
    """Each variable's name, its bounds, and whether it takes whole values only."""

    names: Sequence[str]
    lower: Floats
    upper: Floats
    integer: Flags


def with_domains(rows: Rows, domains: Domains) -> Rows:
    """`rows`, then a row for each variable whose bounds rule out 0, 1 or both.

    Raises:
        InputError: A variable can take some other value.
    """
    _refuse(domains, np.flatnonzero(~is_zero_one(domains)))
    lower, upper = _attained(domains)
    empty, variables = lower > upper, np.flatnonzero(lower >= upper)
    # No 0-1 variable equals 2, which makes the structure infeasible, as the model is.
    values = np.where(empty, 2.0, np.abs(lower))[variables]
    return Rows(
        np.concatenate([rows.indptr, rows.indptr[-1] + 1 + np.arange(len(variables))]),
        np.concatenate([rows.indices, variables]),
        np.concatenate([rows.coefficients, np.ones(len(variables))]),
        np.concatenate([rows.lower, values]),
        np.concatenate([rows.upper, values]),
    )


def is_zero_one(domains: Domains) -> Flags:
    """Whether each variable can take no value but 0 and 1."""
    lower, upper = _attained(domains)
    fixed = (lower == upper) & ((lower == 0) | (lower == 1))
    return (lower > upper) | fixed | (domains.integer & (lower == 0) & (upper == 1))


def _attained(domains: Domains) -> tuple[Floats, Floats]:
    lower = np.where(domains.integer, np.ceil(domains.lower - ROW_TOLERANCE), domains.lower)
    upper = np.where(domains.integer, np.floor(domains.upper + ROW_TOLERANCE), domains.upper)
    return lower, upper


def _refuse(domains: Domains, variables: np.ndarray) -> None:
    if not len(variables):
        return
    first = variables[0]
    kind = "an integer" if domains.integer[first] else "continuous"
    others = f" ({len(variables):,} variables are not 0-1)" if len(variables) > 1 else ""
    raise InputError(
        f"the variable {domains.names[first]} is {kind} from {domains.lower[first]:g} to "
        f"{domains.upper[first]:g}{others}. Only 0-1 models can be solved: declare every "
        "variable binary, or use a general MIP solver"
    )
