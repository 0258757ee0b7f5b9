"""An engine whose answers depend only on the instances that it has been given."""

from collections.abc import Iterator
from contextlib import contextmanager

from amortilp.cache.shared import open_cache
from amortilp.engine.context import Context
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options

_SECONDS = {"solver": 5e-3, "margin_solve": 5e-3, "combination": 2e-3, "warm_lp": 1e-3}
_SECONDS |= {"long_cases": 2e-3, "cases": 3e-5, "closed_form": 5e-6}


class _FixedCosts(Context):
    """Counts time as usual, but tells the ledger a fixed cost for each step.

    `auto` backs off from steps by their cost, and the step that answers decides among ties. Either
    solution is right, but a seeded learner must get the same one on every run.
    """

    def cost_of(self, step: str, instances: int, seconds: float) -> float:
        return instances * _SECONDS.get(step, 0.0)


@contextmanager
def private_engine(scheme: str = "auto", solver: str = "highs") -> Iterator[Engine]:
    """Its cache is bounded and in memory, since entries go stale as the weights move."""
    options = Options(scheme=scheme, solver=solver)
    with Engine(options, open_cache("memory"), _FixedCosts) as engine:
        yield engine
