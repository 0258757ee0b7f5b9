"""What timing one method gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from amortilp.arrays import Floats, Ints
from amortilp.engine.batch import Batch
from amortilp.engine.counters import Counters
from amortilp.model.structure import definition_of
from amortilp.proofs.tolerance import scale_of
from amortilp_jobs.bench.instances import scores_of

AGREEMENT = 1e-6
"""Objectives agree within this fraction of the instance's scale: the peers' own precision."""


@dataclass
class Measurement:
    """`objectives` belong to the instances `rows`. `coverage` says in words which those are."""

    method: str
    coverage: str
    seconds: float
    rows: Ints
    objectives: Floats | None = None
    counters: Counters | None = None
    solver_instances_by_seen: list[tuple[int, int]] = field(default_factory=list)
    disagreements: int | None = None
    better: int = 0
    """In how many disagreements this method's objective is the better one."""

    @property
    def seconds_each(self) -> float:
        return self.seconds / len(self.rows)

    def compare(self, batch: Batch, reference: Floats) -> None:
        """Count the objectives that differ from `reference`. NaN, for none, agrees with NaN."""
        if self.objectives is None:
            return
        expected = reference[self.rows]
        suspects = (self.objectives != expected) & ~(np.isnan(self.objectives) & np.isnan(expected))
        self.disagreements = 0
        for row, found in zip(self.rows[suspects], self.objectives[suspects], strict=True):
            sense = definition_of(batch.structures[batch.structure_index[row]]).sense
            sign = 1.0 if sense == "max" else -1.0
            scale = scale_of(sign * scores_of(batch, row), sign * reference[row])
            if not abs(found - reference[row]) <= AGREEMENT * scale:
                self.disagreements += 1
                self.better += bool(np.isnan(reference[row]) or sign * (found - reference[row]) > 0)

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "coverage": self.coverage,
            "instances": len(self.rows),
            "seconds": self.seconds,
            "seconds_an_instance": self.seconds_each,
            "disagreements": self.disagreements,
            "better": self.better,
            "counters": self.counters.to_json() if self.counters else None,
            "solver_instances_by_seen": self.solver_instances_by_seen,
        }
