"""The three modes of training, as the values of ε that each goes through."""

import math
from numbers import Real

from amortilp.errors import InputError

ADAPTIVE = (10.0, 1.0, 0.1, 0.01, 0.001, 0.0)


def epsilons_of(epsilon: float | str) -> tuple[float, ...]:
    """Exact training is the fixed ε of 0."""
    if epsilon == "adaptive":
        return ADAPTIVE
    if not isinstance(epsilon, Real) or not 0 <= float(epsilon) < math.inf:
        raise InputError(f"epsilon must be 0, a positive number or 'adaptive', not {epsilon!r}")
    return (float(epsilon),)
