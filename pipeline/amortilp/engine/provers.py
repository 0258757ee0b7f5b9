"""An engine's provers, one a class, within a memory budget."""

from collections import OrderedDict
from collections.abc import Iterable

from amortilp.arrays import Floats
from amortilp.engine.context import Context
from amortilp.engine.prover import Prover
from amortilp.model.canonical import EquivalenceClass
from amortilp.solvers.exact import Outcome

MAX_BYTES = 256 << 20
MAX_SOLVER_MODELS = 256


class Provers:
    """The least recently used go first. Nothing is lost but time: the shared cache refills them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_key: OrderedDict[str, Prover] = OrderedDict()
        self._sizes: dict[str, int] = {}
        self._nbytes = 0
        self._with_models: OrderedDict[Prover, None] = OrderedDict()

    def of(self, equivalence_class: EquivalenceClass) -> Prover:
        prover = self._by_key.get(equivalence_class.key)
        if prover is not None:
            self._by_key.move_to_end(equivalence_class.key)
            return prover
        prover = self._by_key[equivalence_class.key] = Prover(equivalence_class, self._context)
        self._weigh(prover)
        self._context.lap("preparation")
        return prover

    def exchange(self, provers: Iterable[Prover]) -> None:
        """Send our new entries to the shared cache, and fetch others' for these classes."""
        distinct = list(dict.fromkeys(provers))
        cache = self._context.cache
        cache.flush()
        updates = cache.fetch([(prover.equivalence_class, prover.cursor) for prover in distinct])
        for prover, update in zip(distinct, updates, strict=True):
            prover.absorb(update)
            self._weigh(prover)
        self._context.lap("cache_exchange")

    def solve(self, prover: Prover, scores: Floats) -> Outcome:
        self.make_room_for_model(prover)
        outcome = prover.solve(scores)
        self._weigh(prover)
        return outcome

    def make_room_for_model(self, prover: Prover) -> None:
        self._with_models[prover] = None
        self._with_models.move_to_end(prover)
        if len(self._with_models) > MAX_SOLVER_MODELS:
            self._with_models.popitem(last=False)[0].solver.close()

    def clear(self) -> None:
        self._by_key.clear()
        self._sizes.clear()
        self._with_models.clear()
        self._nbytes = 0

    def _weigh(self, prover: Prover) -> None:
        """Note what a prover holds now, and evict others if the total is over the budget."""
        key = prover.equivalence_class.key
        if self._by_key.get(key) is not prover:
            return
        self._nbytes += prover.nbytes - self._sizes.get(key, 0)
        self._sizes[key] = prover.nbytes
        while self._nbytes > MAX_BYTES and len(self._by_key) > 1:
            evicted, _ = self._by_key.popitem(last=False)
            self._nbytes -= self._sizes.pop(evicted)
