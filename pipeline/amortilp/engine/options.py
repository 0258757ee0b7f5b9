"""How an engine answers instances."""

import math
from dataclasses import dataclass

from amortilp.errors import InputError, check_choice
from amortilp.solvers.table import SOLVERS

SCHEMES = ("auto", "margin", "theorem1", "none")
PART_MISSES = ("whole", "part")


@dataclass(frozen=True)
class Options:
    """The arguments of `Amortizer` other than its cache, which documents them."""

    scheme: str = "auto"
    solver: str = "cbc"
    decompose: bool = False
    rounds: int = 10
    part_miss: str = "whole"
    time_limit: float | None = None
    forbid_below: float | None = None
    epsilon: float = 0.0
    audit: float = 0.0

    def __post_init__(self) -> None:
        check_choice("scheme", self.scheme, SCHEMES)
        check_choice("solver", self.solver, SOLVERS)
        check_choice("policy for a part that misses", self.part_miss, PART_MISSES)
        if self.rounds < 1:
            raise InputError(f"the number of rounds must be at least 1, not {self.rounds}")
        if self.time_limit is not None and not 0 < self.time_limit < math.inf:
            raise InputError(f"the time limit must be a positive number, not {self.time_limit}")
        if self.forbid_below is not None and not self.forbid_below < math.inf:
            raise InputError(f"cannot forbid the scores below {self.forbid_below}")
        if not 0 <= self.epsilon < math.inf:
            raise InputError(f"epsilon must be 0 or a positive number, not {self.epsilon}")
        if not 0 <= self.audit <= 1:
            raise InputError(f"the audit fraction must be from 0 to 1, not {self.audit}")
