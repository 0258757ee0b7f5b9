"""What each epoch of training did and cost."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from amortilp.engine.counters import Counters
from amortilp.engine.engine import Engine


@dataclass(frozen=True)
class Epoch:
    """One inference call for each example. Calls and seconds are running totals.

    `primal_objective` and `duality_gap` are None unless the weights stood still and every answer
    was exact. The perceptron has no objective at all.
    """

    number: int
    epsilon: float
    instances: int
    solver_instances: int
    seconds: float
    updates: int
    dual_objective: float | None = None
    primal_objective: float | None = None
    duality_gap: float | None = None

    def __str__(self) -> str:
        figures = [f"epsilon {self.epsilon:g}", f"{self.updates:,} updates"]
        if self.dual_objective is not None:
            figures.append(f"dual {self.dual_objective:.6g}")
        if self.duality_gap is not None:
            figures.append(f"gap {self.duality_gap:.3%}")
        figures.append(f"solver {self.solver_instances:,} of {self.instances:,} calls")
        return f"epoch {self.number}: {', '.join(figures)}, {self.seconds:.1f} s"


class History:
    """Collects the epochs of one run, with the engine's counters."""

    def __init__(self, engine: Engine, on_epoch: Callable[[Epoch], None]) -> None:
        self.epochs: list[Epoch] = []
        self.counters = Counters()
        self._engine = engine
        self._on_epoch = on_epoch
        self._started = time.perf_counter()

    def record(self, updates: int, **objectives: float | None) -> None:
        self.counters.add(self._engine.take_counters())
        epoch = Epoch(
            len(self.epochs) + 1,
            self._engine.epsilon,
            self.counters.instances,
            self.counters.solver_instances,
            time.perf_counter() - self._started,
            updates,
            **objectives,
        )
        self.epochs.append(epoch)
        self._on_epoch(epoch)
