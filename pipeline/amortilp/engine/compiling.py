"""Where a class's diagram comes from: the shared cache, or else the compiler, within a budget."""

from functools import cache, cached_property

import numpy as np

from amortilp.arrays import Ints
from amortilp.cache.diagrams import Compiled
from amortilp.engine.prover import Prover
from amortilp.model.rows import Rows
from amortilp.proofs.diagram import Diagram
from amortilp.proofs.diagram_compiler import MAX_WORK, compile_diagram
from amortilp.proofs.whole_rows import bracket
from amortilp.search.orders import candidate_orders

_SECONDS_A_WORK = 4e-9
_SET_UP_SECONDS = 4e-4, 1e-7
"""What ordering a class takes, and what each of its variables, rows and terms adds."""

_SHARE = 0.3
"""How much of the stake a try may take. One that overflows is cut short long before."""

_MOST_LOST = 0.015
"""No try starts while those that overflowed have cost more than this share of the time."""

_MOST_ON_A_GUESS = 0.02
_GROWTH = 3
"""A class that overflowed is tried again only with a budget this many times as large."""


class DiagramSource:
    """The *stake* is the seconds that a diagram would save, on past and waiting instances."""

    def __init__(self, prover: Prover) -> None:
        self.diagram: Diagram | None = None
        self._prover = prover
        self._context = prover.context
        self._set_up = _SET_UP_SECONDS[0] + _SET_UP_SECONDS[1] * prover.size
        self._overflowed = 0
        self._has_looked = False
        self._trusts_cache = True

    def obtain(self, stake: float, *, is_guess: bool) -> None:
        """Load the diagram or compile it, if the stake is worth that."""
        context = self._context
        affordable = context.lost_compiling <= _MOST_LOST * (context.now + stake)
        seconds = stake * _SHARE - self._set_up if affordable else 0.0
        if is_guess:
            seconds = min(seconds, _MOST_ON_A_GUESS)
        work = min(int(seconds / _SECONDS_A_WORK), MAX_WORK) if seconds > self._set_up else 0
        if self._is_worth(work) or (stake > 2 * self._set_up and not self._has_looked):
            self._load()
        if self._is_worth(work) and self._claim():
            self._load()  # Another worker may have finished between the look and the claim.
            if self._is_worth(work):
                spent = max(self._compile(work), self._set_up)
                context.lost_compiling += -stake if self.diagram else spent

    def reject(self) -> None:
        """Drop a diagram that gave a wrong answer. One from the cache is compiled again."""
        if not self._trusts_cache:
            self._overflowed = MAX_WORK
        self.diagram, self._trusts_cache = None, False

    def _is_worth(self, work: int) -> bool:
        enough = min(_GROWTH * self._overflowed, MAX_WORK)
        return self.diagram is None and work > self._overflowed and work >= enough

    def _claim(self) -> bool:
        _warm_up()
        self._context.lap("preparation")
        return self._context.cache.claim(self._prover.equivalence_class)

    def _load(self) -> None:
        self._has_looked = True
        if self._trusts_cache:
            if stored := self._context.cache.fetch_diagram(self._prover.equivalence_class):
                self.diagram = stored.diagram
                self._overflowed = max(self._overflowed, 0 if stored.diagram else stored.work)
            if self.diagram:
                self._context.counters.diagrams["loaded"] += 1
            self._context.lap("cache_exchange")

    def _compile(self, work: int) -> float:
        """Publish the diagram or the overflow, and return the seconds that it took."""
        context, equivalence_class = self._context, self._prover.equivalence_class
        rows = bracket(equivalence_class.rows)
        for rank, order in enumerate(self._orders):
            self.diagram = compile_diagram(equivalence_class.n_vars, rows, order, work // 4**rank)
            if self.diagram:
                break
        else:
            self._overflowed = work
        context.counters.diagrams["compiled" if self.diagram else "overflowed"] += 1
        spent = context.lap("compiling_diagrams")
        context.cache.publish_diagram(equivalence_class, Compiled(self.diagram, work))
        return spent + context.lap("cache_exchange")

    @cached_property
    def _orders(self) -> list[Ints]:
        equivalence_class = self._prover.equivalence_class
        return candidate_orders(equivalence_class.n_vars, equivalence_class.rows)


@cache
def _warm_up() -> None:
    """Have numba make the compiler's own code, which the first time takes longer than a claim."""
    rows = Rows(np.array([0, 2]), np.arange(2), np.ones(2), np.zeros(1), np.ones(1))
    compile_diagram(2, bracket(rows), candidate_orders(2, rows)[0])
