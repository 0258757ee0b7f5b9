"""The optimum, the next best and the margin between them, from a solver that is checked."""

import logging
import math
from dataclasses import replace

import numpy as np

from amortilp.arrays import NO_INTS, Flags, Floats, Ints
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs.groups import best_rival, choose_best
from amortilp.proofs.relaxation import Relaxation, relaxation_of
from amortilp.proofs.tolerance import ROUNDING
from amortilp.search.cases import CaseSearch
from amortilp.solvers.outcome import Outcome, Query, exact_value, margin_over
from amortilp.solvers.panel import Panel
from amortilp.waiting import deadline_in

logger = logging.getLogger("amortilp")


class ExactSolver:
    """Solves instances of one class. Scores are maximised, and −inf masks a variable."""

    def __init__(
        self,
        equivalence_class: EquivalenceClass,
        solver: str = "cbc",
        time_limit: float | None = None,
        relaxation: Relaxation | None = None,
        search: CaseSearch | None = None,
    ) -> None:
        self._class = equivalence_class
        self._time_limit = time_limit
        relaxation = relaxation or relaxation_of(equivalence_class)
        search = search or CaseSearch(equivalence_class, relaxation.allowed)
        self._groups = relaxation.groups
        self._panel = Panel(equivalence_class, relaxation, search, solver)

    @property
    def runs(self) -> int:
        """How often the chosen solver has run, apart from runs that confirm an answer."""
        return self._panel.runs

    def solve(self, scores: Floats, spent: float = 0.0) -> Outcome:
        """The optimum. `spent` seconds of the time limit have gone already."""
        return self._panel.decide(self._query(scores, spent))

    def rank(self, scores: Floats, k: int, required: Ints, spent: float = 0.0) -> list[Outcome]:
        """The `k` best that select all of `required`. It stops after one that is not optimal."""
        query, outcomes = replace(self._query(scores, spent), required=required), []
        for _ in range(k):
            outcomes.append(outcome := self._panel.decide(query))
            if outcome.status != "optimal" or outcome.y is None:
                break
            query = replace(query, excluded=(*query.excluded, outcome.y))
        return outcomes

    def runner_up(self, scores: Floats, y: Flags, *, proof_first: bool = False) -> Outcome:
        """The best solution other than the feasible `y`."""
        rival = self._free_runner_up(scores, y)
        if rival.status != "unsolved":
            return rival
        query = Query(scores, rival.bound, deadline_in(self._time_limit), (y,))
        if proof_first and (proof := self._panel.prove(query, None, 0.0)).proved:
            return proof
        found = self._panel.decide(query)
        # An unfinished solver's bound has had no check, so the groups' bound stands.
        return replace(found, bound=rival.bound) if found.status == "unsolved" else found

    def with_margin(self, scores: Floats, first: Outcome, *, solve: bool) -> tuple[Outcome, float]:
        """The optimal outcome `first` with its margin, or the better one that this turns up.

        Without `solve`, the margin is the one that costs nothing. The outcome that is returned
        is proved, or seconded, only if the margin is too.
        """
        assert first.y is not None
        second = (self.runner_up if solve else self._free_runner_up)(scores, first.y)
        if second.value <= first.bound:
            if second.status != "unsolved" and not second.proved:
                seconder = second.seconder if first.proved or first.seconder else ""
                first = replace(first, finder=second.finder, proved=False, seconder=seconder)
            return first, margin_over(first.value, min(second.bound, first.bound))
        logger.warning("%s returned an optimum that a second solve beat", first.finder)
        if second.status != "optimal":
            return second, 0.0
        return self.with_margin(scores, second, solve=solve)

    def challenge(
        self,
        scores: Floats,
        besides: str,
        excluded: tuple[Flags, ...] = (),
        required: Ints = NO_INTS,
    ) -> Outcome:
        """The best solution that is found by methods which the text `besides` does not name."""
        query = replace(self._query(scores), excluded=excluded, required=required)
        return self._panel.challenge(query, besides)

    def close(self) -> None:
        """Free the solvers' models. They are built again if needed."""
        self._panel.close()

    def _query(self, scores: Floats, spent: float = 0.0) -> Query:
        ceiling = choose_best(self._groups, scores, np.empty(len(scores), np.bool_))
        return Query(scores, ceiling, deadline_in(self._time_limit and self._time_limit - spent))

    def _free_runner_up(self, scores: Floats, y: Flags) -> Outcome:
        """`y`'s best rival under the groups alone if that is feasible, and else only a bound."""
        rival = np.empty_like(y)
        lead = best_rival(self._groups, scores, y, rival)
        if lead == math.inf:
            return Outcome("infeasible", proved=True)
        ceiling = exact_value(scores, y) - lead
        ceiling += (len(y) + 2) * ROUNDING * (abs(ceiling) + abs(lead))
        if self._class.allows(rival):
            return Outcome("optimal", rival, exact_value(scores, rival), ceiling, proved=True)
        return Outcome("unsolved", bound=ceiling)
