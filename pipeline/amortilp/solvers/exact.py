"""A solver whose answers are checked, and right at any scale of scores."""

import logging
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.errors import SolverError
from amortilp.model.activity import NO_ROW, first_broken, side_broken
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs.groups import best_rival, choose_best
from amortilp.proofs.relaxation import Relaxation, relaxation_of
from amortilp.proofs.tightening import tighten
from amortilp.proofs.tolerance import MAX_SCORE, ROUNDING, SOLVER_ERROR, scale_of
from amortilp.solvers.backend import Backend, Cut, Run, deadline_in, seconds_until
from amortilp.solvers.conditioning import Conditioned, condition
from amortilp.solvers.lazy_rows import LazyRows
from amortilp.solvers.second_opinion import Seconded

logger = logging.getLogger("amortilp")

_OBJECTIVE_BITS = 21
"""Solvers have absolute tolerances, so the largest score is brought to just under 2 to this."""

_SCORE_RANGE = 32
"""Scores more than this many times the instance's scale below 0 are raised to that floor."""

_MAX_RUNS = 200


@dataclass(frozen=True)
class Outcome:
    """The best feasible `y` found and its value. No solution is worth more than `bound`."""

    status: Literal["optimal", "infeasible", "unsolved"]
    y: Flags | None = None
    value: float = -math.inf
    bound: float = -math.inf
    error: str | None = None


class ExactSolver:
    """Solves instances of one class. Scores are maximised, and −inf masks a variable."""

    def __init__(
        self,
        equivalence_class: EquivalenceClass,
        solver: str = "cbc",
        time_limit: float | None = None,
        relaxation: Relaxation | None = None,
    ) -> None:
        self.runs = 0
        self._class = equivalence_class
        self._solver = solver
        self._time_limit = time_limit
        self._groups, _, self._allowed = relaxation or relaxation_of(equivalence_class)
        self._backend: Backend | None = None
        self._lazy_rows = LazyRows(equivalence_class)

    @property
    def build(self) -> str:
        return self._backend.build if self._backend else self._solver

    def solve(self, scores: Floats) -> Outcome:
        ceiling = choose_best(self._groups, scores, np.empty(len(scores), np.bool_))
        return self._maximize(scores, ceiling, [])

    def rank(self, scores: Floats, k: int, required: Ints) -> list[Outcome]:
        """The `k` best that select all of `required`. It stops after one that is not optimal."""
        ceiling = choose_best(self._groups, scores, np.empty(len(scores), np.bool_))
        cuts = [Cut(required[:0], variable) for variable in required[:, None]]
        deadline, outcomes = deadline_in(self._time_limit), []
        for _ in range(k):
            outcomes.append(outcome := self._maximize(scores, ceiling, [*cuts], deadline))
            if outcome.status != "optimal" or outcome.y is None:
                break
            cuts.append(self._cut_off(outcome.y))
        return outcomes

    def runner_up(self, scores: Floats, y: Flags, *, solve: bool = True) -> Outcome:
        """The best solution other than the feasible `y`. Without `solve`, perhaps only a bound."""
        rival = np.empty_like(y)
        lead = best_rival(self._groups, scores, y, rival)
        if lead == math.inf:
            return Outcome("infeasible")
        ceiling = _value(scores, y) - lead
        ceiling += (len(y) + 2) * ROUNDING * (abs(ceiling) + abs(lead))
        if self._class.allows(rival):
            return Outcome("optimal", rival, _value(scores, rival), ceiling)
        if not solve:
            return Outcome("unsolved", bound=ceiling)
        return self._maximize(scores, ceiling, [self._cut_off(y)])

    def margin(self, scores: Floats, y: Flags) -> float:
        """A finite lower bound on how far `y` leads every other solution; negative if it trails."""
        return _finite(_value(scores, y) - self.runner_up(scores, y).bound)

    def with_margin(self, scores: Floats, first: Outcome, *, solve: bool) -> tuple[Outcome, float]:
        """The optimal outcome `first` with its margin, or the better one that this turns up."""
        assert first.y is not None
        second = self.runner_up(scores, first.y, solve=solve)
        if second.value <= first.bound:
            return first, _finite(first.value - min(second.bound, first.bound))
        logger.warning("%s returned an optimum that a second solve beat", self.build)
        if second.status != "optimal":
            return second, 0.0
        return self.with_margin(scores, second, solve=solve)

    def close(self) -> None:
        """Free the solver's model. It is built again if needed."""
        self._backend = None

    def _maximize(
        self, scores: Floats, ceiling: float, cuts: list[Cut], deadline: float | None = None
    ) -> Outcome:
        """Run the solver until a checked solution meets a bound. `ceiling` is one to start from.

        One run is nearly always enough. Another follows if a run's solution is not quite feasible,
        if it leans on a raised score, or if the scores were too spread out for the run to count.
        """
        scores = np.where(self._allowed, scores, -np.inf)
        deadline = deadline or deadline_in(self._time_limit)
        cuts += self._lazy_rows.recent
        floor = -_SCORE_RANGE * (scale_of(scores, ceiling) or _smallest_loss(scores))
        best, value = None, -math.inf
        for _ in range(_MAX_RUNS):
            try:
                run = self._run(scores, floor, cuts, deadline)
            except SolverError as error:
                return Outcome("unsolved", best, value, ceiling, str(error))
            repairs = [] if run.y is None else self._repairs(scores, run.y)
            if run.y is not None and not repairs and _value(scores, run.y) > value:
                best, value = run.y, _value(scores, run.y)
            ceiling = max(min(ceiling, run.bound), value)
            scale = scale_of(scores, value)
            if best is not None and ceiling - value <= SOLVER_ERROR * scale:
                return Outcome("optimal", best, value, value + SOLVER_ERROR * scale)
            if not run.finished:
                return Outcome("unsolved", best, value, ceiling, "the time limit was reached")
            if run.y is None:
                return Outcome("infeasible")
            if repairs:
                cuts += repairs
            elif floor != -_SCORE_RANGE * scale:
                floor = -_SCORE_RANGE * scale
            elif value > -MAX_SCORE:
                cuts.append(self._cut_off(run.y))
            else:
                return Outcome("unsolved", error="every solution needs a score too low to add up")
        error_text = f"{self.build} gave no answer that passes the checks in {_MAX_RUNS} runs"
        return Outcome("unsolved", best, value, ceiling, error_text)

    def _run(self, scores: Floats, floor: float, cuts: list[Cut], deadline: float | None) -> Run:
        """One run, with a bound that holds for `scores`, since raising some only raises it.

        Unraised, a mask such as −1e9 would leave the other scores below the solver's tolerances.
        """
        if self._model is None or any(len(cut.ones) + len(cut.zeros) == 0 for cut in cuts):
            return Run(True, None, -math.inf)
        if len(scores) == 0:
            return Run(True, np.zeros(0, np.bool_), 0.0)
        if self._backend is None:
            self._backend = Seconded(self._solver, self._class, self._model)
        masked = scores == -np.inf
        objective = np.where(masked, 0.0, np.maximum(scores, floor))
        largest = float(np.abs(objective).max())
        shift = _OBJECTIVE_BITS - math.frexp(largest)[1]
        seconds = seconds_until(deadline)
        self.runs += 1
        run = self._backend.maximize(np.ldexp(objective, shift), masked, cuts, seconds)
        error = SOLVER_ERROR * largest / (4 * _SCORE_RANGE)
        return Run(run.finished, run.y, math.ldexp(run.bound, -shift) + error)

    @cached_property
    def _model(self) -> Conditioned | None:
        rows = self._class.rows
        return condition(tighten(rows, np.ones(rows.n_rows, np.bool_), self._allowed))

    def _cut_off(self, y: Flags) -> Cut:
        """The cut that excludes only `y`. A group's chosen member speaks for the whole group."""
        members, group_of = self._groups.members, self._groups.group_of_member()
        filled = np.zeros(len(self._groups.indptr), np.bool_)
        filled[group_of[y[members]]] = True
        return Cut(np.flatnonzero(y), members[~filled[group_of]])

    def _repairs(self, scores: Floats, y: Flags) -> list[Cut]:
        """None if `y` is feasible. Otherwise cuts that exclude it and no feasible solution."""
        rows = self._class.rows
        row = first_broken(rows, y)
        if row == NO_ROW:
            masked = np.flatnonzero(y & (scores == -np.inf))
            return [Cut(masked[:1], masked[:0])] if len(masked) else self._lazy_rows.broken_by(y)
        terms, over = slice(rows.indptr[row], rows.indptr[row + 1]), side_broken(rows, row, y) > 0
        variables, pushes = rows.indices[terms], (rows.coefficients[terms] > 0) == over
        return [Cut(variables[pushes & y[variables]], variables[~pushes & ~y[variables]])]


def _value(scores: Floats, y: Flags) -> float:
    try:
        return math.fsum(scores[y].tolist())
    except OverflowError:
        return -math.inf


def _smallest_loss(scores: Floats) -> float:
    """The negative score nearest 0, in size: the only scale of an instance that may be worth 0."""
    return -float(scores.max(where=scores < 0, initial=-MAX_SCORE))


def _finite(margin: float) -> float:
    """The margin rounded down, and within what can be stored and added up."""
    margin = min(max(margin, -MAX_SCORE), MAX_SCORE)
    return margin - ROUNDING * abs(margin)
