"""A solver's word, checked where solvers are known to be wrong now and then.

A solution can be checked against the rows, but the claim that none is better cannot. Both solvers
sometimes make that claim falsely on rows with weights, and seldom on the same instance.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.errors import SolverError
from amortilp.model.canonical import EquivalenceClass
from amortilp.solvers import open_backend
from amortilp.solvers.backend import INFEASIBLE_RUN, Backend, Cut, Run, deadline_in, seconds_until
from amortilp.solvers.conditioning import Conditioned, with_interior
from amortilp.solvers.enumeration import Enumeration

_CHEAP_TO_ENUMERATE = 16
_POSSIBLE_TO_ENUMERATE = 20


class Seconded:
    """Checks every "infeasible", and every answer on delicate rows or on small weighted ones.

    The check is enumeration if the class is small enough, and otherwise the other solver.
    """

    def __init__(
        self, solver: str, equivalence_class: EquivalenceClass, model: Conditioned
    ) -> None:
        n_vars = equivalence_class.n_vars
        self._solver, self._class, self._rows = solver, equivalence_class, model.rows
        self._first = open_backend(solver, n_vars, model.rows)
        self._always = model.delicate or (model.weighted and n_vars <= _CHEAP_TO_ENUMERATE)

    @property
    def build(self) -> str:
        return self._first.build

    def maximize(
        self, objective: Floats, masked: Flags, cuts: Sequence[Cut], seconds: float | None
    ) -> Run:
        deadline = deadline_in(seconds)
        first = self._first.maximize(objective, masked, cuts, seconds)
        if not first.finished or (first.y is not None and not self._always):
            return first
        second = self._ask_second(objective, masked, cuts, deadline)
        if isinstance(self._second, Enumeration):
            return second
        if not second.finished:
            return Run(False, first.y, max(first.bound, second.bound))
        if first.y is None and second.y is None:
            # With no objective the search takes another path, and has found what both missed.
            witness = self._ask_second(np.zeros(len(objective)), masked, cuts, deadline)
            return first if witness is INFEASIBLE_RUN else Run(witness.finished, witness.y)
        return max(first, second, key=lambda run: run.bound)

    def _ask_second(
        self, objective: Floats, masked: Flags, cuts: Sequence[Cut], deadline: float | None
    ) -> Run:
        try:
            return self._second.maximize(objective, masked, cuts, seconds_until(deadline))
        except SolverError as error:
            raise SolverError(f"{self.build}'s answer could not be confirmed: {error}") from None

    @cached_property
    def _second(self) -> Backend:
        if self._class.n_vars <= _POSSIBLE_TO_ENUMERATE:
            return Enumeration(self._class)
        other = "highs" if self._solver == "cbc" else "cbc"
        return open_backend(other, self._class.n_vars, with_interior(self._rows))
