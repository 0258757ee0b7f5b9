"""Everything that an engine knows about one class, and each step that it can take for it."""

from collections import deque
from functools import cached_property

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.cache.entry import Entry
from amortilp.cache.index import Index
from amortilp.cache.shared import Cursor, Update
from amortilp.engine import steps
from amortilp.engine.context import Context
from amortilp.engine.ledger import Ledger
from amortilp.engine.worksheet import Worksheet
from amortilp.model.canonical import EquivalenceClass
from amortilp.model.rows import Rows
from amortilp.proofs import closed_form, margin
from amortilp.proofs.approximation import find_close
from amortilp.proofs.combination import combination_proves, nearest
from amortilp.proofs.groups import Groups, no_groups
from amortilp.proofs.parts import Split, split
from amortilp.proofs.relaxation import relaxation_of
from amortilp.proofs.search import Search, search_of
from amortilp.solvers.exact import ExactSolver, Outcome

_CLOSED_FORM_ROUNDS = 200
_SECOND_TRY_ROUNDS = 2000
_COMBINED_ENTRIES = 32
_MAX_SPLITS = 16


class Prover:
    """Methods that take `y` leave the solution in it when they succeed."""

    def __init__(self, equivalence_class: EquivalenceClass, context: Context) -> None:
        self.equivalence_class = equivalence_class
        self.cursor: Cursor | None = None
        self.ledger = Ledger(context.ledger)
        self._context = context
        self._scheme = context.options.scheme
        self._relaxation = relaxation_of(equivalence_class)
        self._index: Index | None = None
        self._splits: dict[bytes, Split | None] = {}
        self._fatal_masks: deque[Flags] = deque(maxlen=16)
        self._lookup_groups, self._margin_cap = self._relaxation.groups, np.inf
        if self._scheme == "theorem1":
            self._lookup_groups, self._margin_cap = no_groups(equivalence_class.n_vars), 0.0

    @cached_property
    def solver(self) -> ExactSolver:
        options = self._context.options
        return ExactSolver(
            self.equivalence_class, options.solver, options.time_limit, self._relaxation
        )

    @cached_property
    def _closed_form(self) -> tuple[Groups, Rows, Search]:
        groups, coupling, _ = self._relaxation
        return groups, coupling, search_of(self.equivalence_class.n_vars, groups, coupling)

    @property
    def nbytes(self) -> int:
        """Roughly what it holds, its solver's model apart."""
        rows = self.equivalence_class.rows
        arrays = 72 * (len(rows.indices) + rows.n_rows + self.equivalence_class.n_vars)
        return 8192 + arrays * (1 + len(self._splits)) + (self._index.nbytes if self._index else 0)

    def worth_trying(self, step: str) -> bool:
        return self._scheme != "auto" or self.ledger.pays(step)

    def absorb(self, update: Update) -> None:
        """Take in what the shared cache has for this class."""
        self.cursor = update.cursor
        if update.reset:
            self._index = None
        if update.entries:
            self._own_index().extend(update.entries)

    def split(self, relax: Flags) -> Split | None:
        key = relax.tobytes()
        if key not in self._splits:
            if len(self._splits) >= _MAX_SPLITS:
                self._splits.clear()
            self._splits[key] = split(self.equivalence_class, relax)
        return self._splits[key]

    def prove_in_closed_form(self, sheet: Worksheet, instances: Ints) -> Ints:
        """Answer what local best and closed-form decomposition can; return the instances left."""
        rounds = _CLOSED_FORM_ROUNDS if self.ledger.pays("closed_form") else 0
        left = instances.copy()
        n_left = closed_form.prove_each(
            *self._closed_form, rounds, left, sheet.offsets, sheet.scores, sheet.chosen, sheet.step
        )
        seconds = self._context.lap("closed_form")
        if rounds:
            self.ledger.record("closed_form", seconds, len(instances) - n_left)
        return left[:n_left]

    def prove_until_miss(self, sheet: Worksheet, instances: Ints) -> Ints:
        """Answer instances in turn from the entries; return those from the first miss on."""
        if not self._index or len(instances) == 0:
            return instances
        search = self._lookup_groups, self._index.entries, self._margin_cap
        hits = margin.prove_until_miss(
            *search, instances, sheet.offsets, sheet.scores, sheet.chosen
        )
        sheet.step[instances[:hits]] = steps.ENTRY
        self.ledger.record("margin_solve", 0.0, hits)
        self._context.lap("cache_lookup")
        return instances[hits:]

    def prove_one(self, scores: Floats, y: Flags) -> bool:
        """Both of the above, as the scheme allows, for scores that are in no batch."""
        if self._scheme == "auto" and self._closed_form_proves(scores, _CLOSED_FORM_ROUNDS, y):
            return True
        hit = self._index is not None and margin.find_proof(
            self._lookup_groups, self._index.entries, self._margin_cap, scores, y
        )
        self.ledger.record("margin_solve", 0.0, hit)
        return hit

    def prove_on_second_try(self, scores: Floats, y: Flags) -> bool:
        """Closed-form decomposition again, with ties broken and more patience."""
        if not self.ledger.pays("second_try"):
            return False
        nudged = closed_form.with_ties_broken(self._relaxation.groups, scores)
        proved = self._closed_form_proves(nudged, _SECOND_TRY_ROUNDS, y)
        self.ledger.record("second_try", self._context.lap("closed_form"), proved)
        return proved

    def prove_by_combination(self, scores: Floats, y: Flags) -> bool:
        if not self._index or not self.ledger.pays("combination"):
            return False
        entries, groups = self._index.entries, self._relaxation.groups
        best = margin.best_solution(entries, scores)
        if best == margin.END:
            return False
        from amortilp.solvers.weights import best_weights

        margin.load_solution(entries, best, y)
        near = self._index.entries_of(y)
        near = near[nearest(scores, entries.scores[near], _COMBINED_ENTRIES)]
        problem = groups, scores, entries.scores[near], y, entries.margins[near]
        proved = len(near) > 0 and combination_proves(*problem, best_weights(*problem))
        self.ledger.record("combination", self._context.lap("combination"), proved)
        self.ledger.record("margin_solve", 0.0, proved)
        return proved

    def approximate(self, scores: Floats, y: Flags, epsilon: float) -> float:
        """The most that a reused solution loses, or inf if no entry is within `epsilon`."""
        if not self._index:
            return np.inf
        loss = find_close(self._relaxation.groups, self._index.entries, epsilon, scores, y)
        self._context.lap("cache_lookup")
        return loss

    def known_infeasible(self, scores: Floats) -> bool:
        """Whether `scores` masks every variable that an infeasible instance masked."""
        return any((scores[mask] == -np.inf).all() for mask in self._fatal_masks)

    def solve(self, scores: Floats) -> Outcome:
        """Call the solver and, unless the scheme is `none`, remember and publish what it proves."""
        context, runs_before = self._context, self.solver.runs
        outcome = self.solver.solve(scores)
        self.ledger.record_solve(context.lap("solver"))
        if self._scheme != "none" and outcome.status == "infeasible":
            self._fatal_masks.append(scores == -np.inf)
        if self._scheme != "none" and outcome.status == "optimal":
            outcome = self._learn(scores, outcome)
        context.solves += 1
        context.counters.solver_runs += self.solver.runs - runs_before
        return outcome

    def _closed_form_proves(self, scores: Floats, rounds: int, y: Flags) -> bool:
        return bool(closed_form.prove(*self._closed_form, rounds, scores, y))

    def _learn(self, scores: Floats, outcome: Outcome) -> Outcome:
        assert outcome.y is not None
        index = self._own_index()
        # A margin helps only with instances that have the same solution, so `auto` pays for one
        # when a solution has come up before, and while margins are saving more than they cost.
        solve_again = self._scheme == "margin" or (
            self._scheme == "auto" and index.knows(outcome.y) and self.ledger.pays("margin_solve")
        )
        outcome, delta = self.solver.with_margin(scores, outcome, solve=solve_again)
        self.ledger.record("margin_solve", self._context.lap("margin_solve") * solve_again)
        if outcome.status == "optimal" and outcome.y is not None:
            entry = Entry(scores.copy(), np.flatnonzero(outcome.y), delta, self.solver.build)
            index.extend([entry])
            self._context.cache.publish(self.equivalence_class, entry)
            self._context.lap("cache_exchange")
        return outcome

    def _own_index(self) -> Index:
        if self._index is None:
            self._index = Index(self.equivalence_class)
        return self._index
