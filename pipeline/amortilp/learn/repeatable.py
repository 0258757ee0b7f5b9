"""An engine whose answers depend only on the instances that it has been given."""

from collections.abc import Iterator
from contextlib import contextmanager

from amortilp.cache.shared import SharedCache, open_cache
from amortilp.engine.context import Context
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.engine.provers import Provers

_COST_IN_SOLVES = {"solver": 1.0, "margin_solve": 1.0, "combination": 0.5}


class _FixedCosts(Context):
    """Counts time as usual, but tells the ledger a fixed cost for each step."""

    def lap(self, step: str) -> float:
        super().lap(step)
        return _COST_IN_SOLVES.get(step, 0.0)


class _RepeatableEngine(Engine):
    """`auto` backs off from steps by the clock, and the step that answers decides among ties.

    Either solution is right, but a seeded learner must get the same one on every run.
    """

    def __init__(self, options: Options, cache: SharedCache) -> None:
        super().__init__(options, cache)
        self._context = _FixedCosts(options, cache)
        self._provers = Provers(self._context)


@contextmanager
def private_engine(scheme: str = "auto", solver: str = "highs") -> Iterator[Engine]:
    """Its cache is bounded and in memory, since entries go stale as the weights move."""
    options = Options(scheme=scheme, solver=solver)
    with _RepeatableEngine(options, open_cache("memory")) as engine:
        yield engine
