"""What one engine's classes share."""

import time
from dataclasses import dataclass, field

from amortilp.cache.shared import SharedCache
from amortilp.engine.counters import Counters
from amortilp.engine.ledger import Ledger
from amortilp.engine.options import Options


@dataclass
class Context:
    options: Options
    cache: SharedCache
    counters: Counters = field(default_factory=Counters)
    ledger: Ledger = field(default_factory=Ledger)
    solves: int = 0
    """How many wholes and parts have gone to the solver."""
    _lap_began: float = 0.0

    def start_clock(self) -> None:
        self._lap_began = time.perf_counter()

    def lap(self, step: str) -> float:
        """Put the time since the last lap down to `step`, and return it."""
        began, self._lap_began = self._lap_began, time.perf_counter()
        self.counters.add_seconds(step, self._lap_began - began)
        return self._lap_began - began
