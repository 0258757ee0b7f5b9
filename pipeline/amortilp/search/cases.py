"""A class's searches for proofs by cases: a quick one for many instances, a long one for few."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amortilp.arrays import NO_INTS, Codes, Flags, Floats, Ints
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs.cases import MAX_VARIABLES, Cases, cases_of
from amortilp.proofs.covers import with_covers
from amortilp.proofs.pool import Pool, pool_of
from amortilp.search.basis import basis_of
from amortilp.search.branching import UNDECIDED, prove_each
from amortilp.search.choices import branching_of
from amortilp.search.covers import find_covers
from amortilp.search.separation import separation_of, spare_room
from amortilp.waiting import seconds_until, wait_for

CASES = "cases"

WORK_A_SECOND = 1e9
"""Budgets are counted in work, which is repeatable. A unit takes about a nanosecond."""

_QUICK_WORK = 2 * 10**7
_UNWATCHED_WORK = 10**8
"""The most that runs without a look at the clock and at Ctrl-C."""

_MAX_ACTIVE = 1200
"""Past this many rows at their bounds, a dense inverse is the wrong tool."""

_COVER_ROUNDS, _COVERS_A_ROUND, _MAX_COVERS = 30, 200, 400
_ENDLESS = 2**62

_compiled: set[bool] = set()
"""The search is compiled apart for classes with lazy rows and without."""


class Best(NamedTuple):
    """Feasible solutions, best first. If `proved`, they are the best, or all that there are."""

    proved: bool
    solutions: Flags


class CaseSearch:
    """It keeps what holds for all scores: pseudocosts, recent solutions and checked cuts."""

    def __init__(self, equivalence_class: EquivalenceClass, allowed: Flags) -> None:
        self._class, self._allowed = equivalence_class, allowed
        self._none_known = np.zeros((0, equivalence_class.n_vars), np.bool_)
        self._start_afresh()
        if equivalence_class.has_lazy_rows not in _compiled:
            _compiled.add(equivalence_class.has_lazy_rows)
            # Compile now, and not while an instance's time limit runs.
            self.prove_each(NO_INTS, NO_INTS, np.zeros(0), np.zeros(0, np.bool_), 0.0)

    @property
    def nbytes(self) -> int:
        return (
            250 * self._class.n_vars
            + 120 * len(self._pool.sizes)
            + 32 * len(self._pool.rows.indices)
        )

    def prove_each(
        self, instances: Ints, offsets: Ints, scores: Floats, chosen: Flags, seconds: float
    ) -> tuple[Codes, Ints]:
        """Search each of a batch's instances briefly. Returns their verdicts and their work."""
        verdicts, work = np.zeros(len(instances), np.int8), np.zeros(len(instances), np.int64)
        self._branching.limits[0] = min(seconds * WORK_A_SECOND, _QUICK_WORK), _ENDLESS, True, False
        arguments, done = self._arguments(self._cases, self._none_known), 0
        while self._class.n_vars <= MAX_VARIABLES:
            rest: tuple = (
                instances[done:],
                offsets,
                scores,
                chosen,
                verdicts[done:],
                work[done:],
                _UNWATCHED_WORK,
            )
            done += prove_each(*arguments, *rest)
            if done == len(instances):
                break
        return verdicts, work

    def best(
        self,
        scores: Floats,
        k: int = 1,
        seconds: float = math.inf,
        deadline: float | None = None,
        known: Sequence[Flags] = (),
        *,
        required: Ints = NO_INTS,
        aim: bool = True,
    ) -> Best:
        """The `k` best solutions, with about `seconds` of work, starting from `known` ones.

        A search that is not quick starts again with cuts. To `aim` just under the bound is of no
        use if the best solution is known already.
        """
        if self._class.n_vars > MAX_VARIABLES:
            return Best(False, np.array(known, np.bool_).reshape(len(known), len(scores)))
        plain = k == 1 and not len(required)
        cases = self._cases if plain else cases_of(self._class, self._allowed, k)
        cases.required[required] = True
        held = np.array(known, np.bool_).reshape(len(known), len(scores))
        attempts = _Attempts(self, cases, scores, held, seconds * WORK_A_SECOND, deadline, aim)
        attempts.make(most_work=_QUICK_WORK / 4)
        if attempts.should_go_on and self._separation is None:  # Lazy rows need the pool's end.
            self._add_covers(attempts)
        if attempts.should_go_on:
            attempts.make()
        return Best(attempts.proved, attempts.held)

    def _start_afresh(self) -> None:
        own, allowed = self._class, self._allowed
        self._cases, self._branching = cases_of(own, allowed), branching_of(own.n_vars)
        self._use(pool_of(own.rows, allowed, *spare_room(own.forest)))
        self._separation = separation_of(own.forest, self._pool)
        self._n_own_rows = int(self._pool.n_rows[0])

    def _add_covers(self, attempts: "_Attempts") -> None:
        """Cut the LP's optimum off, round after round. Keep the cuts that bind at the end."""
        n_vars, n_own, bounds = self._class.n_vars, self._n_own_rows, [math.inf] * 3
        own = self._pool.rows.take(np.arange(n_own))
        for _ in range(_COVER_ROUNDS):
            attempts.make(nodes=1)
            bound, count = float(self._branching.state[0].root), self._pool.n_rows[0]
            if not attempts.should_go_on or bounds[-3] - bound <= 1e-7 * abs(bound):
                break
            if not (covers := find_covers(own, self._basis.value[:n_vars], _COVERS_A_ROUND)):
                break
            bounds.append(bound)
            attempts.work -= 3e5 * len(covers)
            slack = (self._basis.high - self._basis.value)[n_vars + n_own : n_vars + count]
            near = n_own + np.flatnonzero(slack < 0.1)[-_MAX_COVERS:]
            self._use(with_covers(self._pool, np.concatenate([np.arange(n_own), near]), covers))

    def _use(self, pool: Pool) -> None:
        n_vars = self._class.n_vars
        self._pool = pool
        self._basis = basis_of(n_vars, pool, min(n_vars + 1, len(pool.sizes), _MAX_ACTIVE))

    def _arguments(self, cases: Cases, known: Flags) -> tuple:
        """The inverse is large, and nothing in it outlasts an instance, so no class keeps one."""
        size = len(self._basis.active)
        basis = self._basis._replace(inverse=np.empty((size, size | 1)))
        return cases, self._pool, basis, self._branching, self._separation, known


class _Attempts:
    """Searches of one instance, which share a budget and hand on the best solutions."""

    def __init__(
        self,
        search: CaseSearch,
        cases: Cases,
        scores: Floats,
        held: Flags,
        work: float,
        deadline: float | None,
        aim: bool,
    ) -> None:
        self._aim = aim
        self.proved, self.held, self.work = False, held, work
        self._search, self._cases, self._scores, self._deadline = search, cases, scores, deadline

    @property
    def should_go_on(self) -> bool:
        hopeless = self._search._branching.state[0].too_large or self.work <= 0
        return not (self.proved or hopeless or seconds_until(self._deadline) == 0)

    def make(self, nodes: int = _ENDLESS, most_work: float = _ENDLESS) -> None:
        """Search once from the start."""
        limits, most_work = self._search._branching.limits, int(min(self.work, most_work))
        limits[0] = most_work, nodes, self._aim and nodes > 1, False
        n_vars, verdict, work = len(self._scores), np.zeros(1, np.int8), np.zeros(1, np.int64)
        one = np.zeros(1, np.int64), np.array([0, n_vars]), self._scores, np.empty(n_vars, np.bool_)
        arguments: tuple = *self._search._arguments(self._cases, self.held), *one, verdict, work, 0
        if most_work <= _UNWATCHED_WORK:
            prove_each(*arguments)
        else:
            stop, seconds = limits["stop"].fill, seconds_until(self._deadline)
            try:
                wait_for(lambda: prove_each(*arguments), lambda: stop(True), seconds)
            except TimeoutError:
                self._search._start_afresh()  # The thread keeps the old arrays until it stops.
                return
        self.proved, self.work = bool(verdict[0] != UNDECIDED), self.work - int(work[0])
        self.held = self._cases.solutions[: self._cases.state[0].n_found].copy()
