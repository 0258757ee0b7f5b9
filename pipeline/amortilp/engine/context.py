"""What one engine's classes share."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field

from amortilp.cache.shared import SharedCache
from amortilp.engine.counters import Counters
from amortilp.engine.ledger import Ledger
from amortilp.engine.options import Options
from amortilp.solvers.exact import ExactSolver


@dataclass
class Context:
    """Decisions by time must take it from `lap` or `now`, which training makes repeatable."""

    options: Options
    cache: SharedCache
    counters: Counters = field(default_factory=Counters)
    ledger: Ledger = field(default_factory=Ledger)
    solvers_with_models: OrderedDict[ExactSolver, None] = field(default_factory=OrderedDict)
    batches: int = 0
    solves: int = 0
    """How many wholes and components have gone to the solver."""
    past_local_best: int = 0
    """How many instances have reached the diagram step."""
    lost_compiling: float = 0.0
    """The seconds of the tries at a diagram that overflowed, less what the others should save."""
    now: float = 0.0
    """The sum of all laps."""
    _lap_began: float = 0.0

    def start_batch(self) -> None:
        self.batches += 1
        self._lap_began = time.perf_counter()

    def lap(self, step: str, instances: int = 1) -> float:
        """Put the time since the last lap down to `step`, and return what that cost."""
        began, self._lap_began = self._lap_began, time.perf_counter()
        self.counters.add_seconds(step, self._lap_began - began)
        cost = self.cost_of(step, instances, self._lap_began - began)
        self.now += cost
        return cost

    def cost_of(self, step: str, instances: int, seconds: float) -> float:
        return seconds
