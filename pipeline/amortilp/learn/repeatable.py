"""An engine whose answers depend only on the instances that it has been given."""

from collections.abc import Iterator
from contextlib import contextmanager

from amortilp.cache.shared import open_cache
from amortilp.engine.context import Context
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options

_COST_IN_SOLVES = {"solver": 1.0, "margin_solve": 1.0, "combination": 0.5}


class _FixedCosts(Context):
    """Counts time as usual, but tells the ledger a fixed cost for each step.

    `auto` backs off from steps by their cost, and the step that answers decides among ties. Either
    solution is right, but a seeded learner must get the same one on every run.
    """

    def lap(self, step: str) -> float:
        super().lap(step)
        return _COST_IN_SOLVES.get(step, 0.0)


@contextmanager
def private_engine(scheme: str = "auto", solver: str = "highs") -> Iterator[Engine]:
    """Its cache is bounded and in memory, since entries go stale as the weights move."""
    options = Options(scheme=scheme, solver=solver)
    with Engine(options, open_cache("memory"), _FixedCosts) as engine:
        yield engine
