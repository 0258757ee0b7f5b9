"""An engine's provers, one a class, within a memory budget."""

from collections import OrderedDict

from amortilp.engine.context import Context
from amortilp.engine.prover import Prover
from amortilp.model.canonical import EquivalenceClass

MAX_BYTES = 256 << 20


class Provers:
    """The least recently used go first. Nothing is lost but time: the shared cache refills them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_key: OrderedDict[str, Prover] = OrderedDict()
        self._sizes: dict[str, int] = {}
        self._nbytes = 0

    def of(self, equivalence_class: EquivalenceClass) -> Prover:
        key = equivalence_class.key
        prover = self._by_key.get(key)
        if prover is None:
            prover = self._by_key[key] = Prover(equivalence_class, self._context, self._weighed)
            self.weigh(prover)
        self._by_key.move_to_end(key)
        return prover

    def weigh(self, prover: Prover) -> None:
        """Note what a prover holds now, and evict others if the total is over the budget."""
        key = prover.equivalence_class.key
        if self._by_key.get(key) is not prover:
            return
        nbytes = prover.nbytes
        self._nbytes += nbytes - self._sizes.get(key, 0)
        self._sizes[key] = nbytes
        self._by_key.move_to_end(key)
        while self._nbytes > MAX_BYTES and len(self._by_key) > 1:
            key, evicted = self._by_key.popitem(last=False)
            self._nbytes -= self._sizes.pop(key, 0)
            evicted.release()

    def clear(self) -> None:
        for prover in self._by_key.values():
            prover.release()
        self._by_key.clear()
        self._sizes.clear()
        self._context.solvers_with_models.clear()
        self._nbytes = 0

    def _weighed(self, equivalence_class: EquivalenceClass) -> Prover:
        prover = self.of(equivalence_class)
        self.weigh(prover)
        return prover
