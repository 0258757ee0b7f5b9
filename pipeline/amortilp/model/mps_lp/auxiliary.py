"""Removes the continuous variables that programs add when they write a 0-1 model to a file."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from amortilp.arrays import Floats, Ints
from amortilp.model.domains import Domains, is_zero_one

_PYOMO_CONSTANT = "ONE_VAR_CONSTANT"


@dataclass(frozen=True)
class Program:
    """A model as its file states it. `lower` and `upper` bound the rows of `matrix`."""

    matrix: csr_array
    lower: Floats
    upper: Floats
    domains: Domains
    scores: Floats
    constant: float

    def n_rows_of_each(self) -> Ints:
        return np.bincount(self.matrix.indices, minlength=len(self.scores))


def without_auxiliaries(program: Program) -> Program:
    """The same model, less its constants and the slacks of its ranged rows.

    A constant is a continuous variable that is pinned to one value. A slack is one with two bounds
    and no score that stands in one equation at most. Both just move the bounds of their rows.
    """
    zero_one = is_zero_one(program.domains)
    if zero_one.all():
        return program
    matrix, scores, domains = program.matrix, program.scores, _with_rows_as_bounds(program)
    pinned = domains.lower == domains.upper
    in_inequality = abs(matrix).T @ (program.lower != program.upper) > 0
    slack = (scores == 0) & (program.n_rows_of_each() <= 1) & ~in_inequality
    bounded = np.isfinite(domains.lower) & np.isfinite(domains.upper)
    gone = (pinned | slack) & bounded & ~(domains.integer | zero_one)
    gone &= domains.lower <= domains.upper
    if not (gone | is_zero_one(domains)).all():  # It will be refused, best in the file's own terms.
        gone, domains = gone & slack, program.domains
    terms = matrix[:, gone].tocoo()
    ends = terms.data * np.array([domains.lower, domains.upper])[:, gone][:, terms.col]
    least, most = (np.bincount(terms.row, end, matrix.shape[0]) for end in np.sort(ends, axis=0))
    kept = np.flatnonzero(~gone)
    names = [domains.names[variable] for variable in kept.tolist()]
    return Program(
        matrix[:, kept],
        program.lower - most,
        program.upper - least,
        Domains(names, domains.lower[kept], domains.upper[kept], domains.integer[kept]),
        scores[kept],
        program.constant + float(scores[gone & pinned] @ domains.lower[gone & pinned]),
    )


def _with_rows_as_bounds(program: Program) -> Domains:
    """A row such as `x ≤ 1` or `x = 1` bounds a variable that is not declared 0-1.

    A name that stands in that row alone is more likely a misspelling, and is left to be refused.
    """
    matrix, domains = program.matrix, program.domains
    rows = np.flatnonzero(np.diff(matrix.indptr) == 1)
    variables = matrix.indices[matrix.indptr[rows]]
    meant = domains.integer | (program.n_rows_of_each() > 1) | (program.scores != 0)
    meant |= np.array([name == _PYOMO_CONSTANT for name in domains.names])
    plain = (matrix.data[matrix.indptr[rows]] == 1) & (meant & ~is_zero_one(domains))[variables]
    lower, upper = domains.lower.copy(), domains.upper.copy()
    np.maximum.at(lower, variables[plain], program.lower[rows[plain]])
    np.minimum.at(upper, variables[plain], program.upper[rows[plain]])
    return Domains(domains.names, lower, upper, domains.integer)
