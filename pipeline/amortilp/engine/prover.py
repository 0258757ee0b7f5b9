"""Everything that an engine knows about one class, for its steps to share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar
from zlib import crc32

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.cache.entry import CONFIRMED, PROVED, Entry
from amortilp.cache.index import Index
from amortilp.cache.shared import Cursor, Update
from amortilp.engine.context import Context
from amortilp.engine.ledger import Ledger
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs.closed_form import ClosedForm, closed_form_of
from amortilp.proofs.relaxation import Relaxation, relaxation_of
from amortilp.search.cases import CASES, CaseSearch
from amortilp.solvers.exact import ExactSolver
from amortilp.solvers.outcome import Outcome

MAX_SOLVER_MODELS = 256
_EXCHANGE_SECONDS = 1.0
"""How often a slow batch stops to trade entries with other workers."""

_MAX_SOLUTIONS_SEEN = 1000
_LOOKUP_SHARE = 0.1

Own = TypeVar("Own")


class Prover:
    """
    Attributes:
        provers: Gives the prover of another class.
        size: The number of the class's variables, rows and terms, which costs grow with.
        waiting: How many of the batch's instances of this class are still to be answered.
        taken_over: A step that answers all of them, with the seconds that it takes for each.
        index, doubted: Its entries, and those that may not answer until they are confirmed.
        fatal_masks: Masks that left the class infeasible, each with whether that is on trust.
    """

    def __init__(
        self,
        equivalence_class: EquivalenceClass,
        context: Context,
        provers: Callable[[EquivalenceClass], "Prover"],
    ) -> None:
        rows = equivalence_class.rows
        self.equivalence_class = equivalence_class
        self.context = context
        self.provers = provers
        self.size = equivalence_class.n_vars + rows.n_rows + len(rows.indices) + 1
        self.ledger = Ledger(context.ledger, self.size)
        self.waiting = 0
        self.taken_over: tuple[type[Any], float] | None = None
        self.index: Index | None = None
        self.doubted: Index | None = None
        self.cursor: Cursor | None = None
        self.exchanged = (-1, 0.0)
        self.fatal_masks: deque[tuple[Flags, bool]] = deque(maxlen=16)
        self._solutions_seen: set[int] = set()
        self._own: dict[Any, Any] = {}

    @cached_property
    def relaxation(self) -> Relaxation:
        return relaxation_of(self.equivalence_class)

    @cached_property
    def closed_form(self) -> ClosedForm:
        return closed_form_of(self.equivalence_class, self.relaxation)

    @property
    def search(self) -> CaseSearch:
        return self.own(_search_of)

    def own(self, make: Callable[["Prover"], Own]) -> Own:
        """This class's step of that kind, made on first use. Its `nbytes` count, if it has any."""
        if make not in self._own:
            self._own[make] = make(self)
        return self._own[make]

    def owns(self, make: Callable[["Prover"], object]) -> bool:
        return make in self._own

    def solver(self) -> ExactSolver:
        """This class's solver. Only those used most recently keep their models."""
        solver, with_models = self.own(_solver_of), self.context.solvers_with_models
        with_models[solver] = None
        with_models.move_to_end(solver)
        if len(with_models) > MAX_SOLVER_MODELS:
            with_models.popitem(last=False)[0].close()
        return solver

    @property
    def nbytes(self) -> int:
        """Roughly what it holds, its solver's model apart."""
        held = sum(
            getattr(each, "nbytes", 0) for each in (self.index, self.doubted, *self._own.values())
        )
        return 8192 + 72 * self.size + held

    def release(self) -> None:
        """Drop the steps. They refer back to this prover, so it would wait for a collection."""
        self._own.clear()
        self.taken_over = None

    def absorb(self, update: Update) -> None:
        """Take in what the shared cache has for this class."""
        self.cursor = update.cursor
        if update.reset:
            self.index = self.doubted = None
        entries = update.entries
        if entries and self.equivalence_class.is_weighted:
            if doubted := [entry for entry in entries if not entry.is_checked]:
                self.doubted = self.doubted or Index(self.equivalence_class)
                self.doubted.extend(doubted)
            entries = [entry for entry in entries if entry.is_checked]
        if entries:
            self._own_index().extend(entries)

    def wants_margin(self, y: Flags) -> bool:
        """Whether to search for this solution's margin, rather than take one that costs nothing.

        A margin helps only with instances that have the same solution, so `auto` pays for one
        when a solution has come up before, and while margins are saving more than they cost.
        """
        if self.context.options.scheme != "auto":
            return self.context.options.scheme == "margin"
        seen, fingerprint = self._solutions_seen, crc32(y.tobytes())
        recurs = fingerprint in seen or (self.index is not None and self.index.knows(y))
        if len(seen) >= _MAX_SOLUTIONS_SEEN:
            seen.clear()
        seen.add(fingerprint)
        return recurs and self.ledger.margins_pay()

    def entries_pay(self) -> bool:
        """Whether one more entry is worth having. Every later instance is compared with it."""
        each = self.ledger.seconds_each
        share = _LOOKUP_SHARE + self.ledger.share_from_entries
        return not (self.index and each) or self.index.lookup_seconds < share * each

    @contextmanager
    def finding_margin(self, step: str, *, paid: bool) -> Iterator[None]:
        """Keep the time that a margin takes apart from that of the step which asks for it."""
        self.context.lap(step)
        yield
        self.ledger.charge_margins(self.context.lap("margin_solve") * paid)

    def publish(self, scores: Floats, outcome: Outcome, margin: float) -> None:
        assert outcome.y is not None
        method = [outcome.finder] if outcome.finder not in ("", CASES) else []
        if outcome.proved or outcome.seconder:
            method.append(PROVED + CASES if outcome.proved else CONFIRMED + outcome.seconder)
        entry = Entry(scores.copy(), np.flatnonzero(outcome.y), margin, ", ".join(method))
        self._own_index().extend([entry])
        self.context.cache.publish(self.equivalence_class, entry)
        self.context.lap("cache_exchange")

    def _own_index(self) -> Index:
        if self.index is None:
            self.index = Index(self.equivalence_class)
        return self.index


def _solver_of(prover: Prover) -> ExactSolver:
    options = prover.context.options
    return ExactSolver(
        prover.equivalence_class,
        options.solver,
        options.time_limit,
        prover.relaxation,
        prover.search,
    )


def _search_of(prover: Prover) -> CaseSearch:
    return CaseSearch(prover.equivalence_class, prover.relaxation.allowed)


def exchange(provers: Iterable[Prover], context: Context) -> None:
    """Send our new entries to the shared cache, and fetch others' for the classes that are due."""
    now = context.now
    due = [
        prover
        for prover in dict.fromkeys(provers)
        if prover.exchanged[0] < context.batches or now - prover.exchanged[1] > _EXCHANGE_SECONDS
    ]
    if not due or context.options.scheme == "none":
        return
    context.cache.flush()
    updates = context.cache.fetch([(prover.equivalence_class, prover.cursor) for prover in due])
    for prover, update in zip(due, updates, strict=True):
        prover.absorb(update)
        prover.exchanged = context.batches, now
    context.lap("cache_exchange")
