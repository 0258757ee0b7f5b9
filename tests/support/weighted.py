"""Instances of the kinds on which solvers go wrong, past 20 variables, judged in exact arithmetic.

Shares no code with the product. A point is a choice from each half of the variables, so the
feasible set is a matrix of flags, found by comparing the halves' exact sums.
"""

from bisect import bisect_left, bisect_right
from fractions import Fraction

import numpy as np

from amortilp import Structure

INF = np.inf
SCALE = 2**120
"""Every number here is a whole multiple of one over this."""


def one_short(rng, n):
    weights = rng.integers(1, 10 ** rng.integers(2, 9), (rng.integers(1, 3), n)).astype(float)
    return weights, -INF, weights @ (rng.random(n) < 0.5) - 1


def near_equal(rng, n):
    weights = 1e8 + rng.integers(0, 9, (1, n))
    return weights, -INF, weights @ (rng.random(n) < 0.4) - rng.integers(2)


def decimal(rng, n):
    digits = 10.0 ** rng.integers(1, 4)
    weights = rng.integers(1, 9 * digits, (rng.integers(1, 3), n)) / digits
    return weights, -INF, weights @ (rng.random(n) < 0.5) - rng.integers(2) / digits


def big_m(rng, n):
    """Large terms that cancel, anywhere in the row, beside a small knapsack."""
    weights = np.zeros((3, n))
    for row in weights[:2]:
        small, big = rng.choice([1.0, 0.7]) * rng.integers(1, 4, 4), 10.0 ** rng.integers(6, 18)
        row[rng.permutation(n)[:6]] = *small, big, -big
    weights[2] = rng.integers(1, 30, n)
    return weights, -INF, [rng.choice([0, 0.7, 2]), rng.choice([0, 1.4]), weights[2].sum() // 2]


def two_sided(rng, n):
    weights = rng.integers(-(10**4), 10**4, (2, n)) * np.array([[1], [0.01]])
    centre = weights @ (rng.random(n) < 0.5)
    return weights, centre - [rng.choice([0, 300]), 40], centre + np.array([rng.choice([0, 5]), 40])


KINDS = {kind.__name__: kind for kind in (one_short, near_equal, decimal, big_m, two_sided)}


class Weighted:
    def __init__(self, rng, kind):
        self.n_vars = int(rng.integers(21, 23))
        self.A, *bounds = KINDS[kind](rng, self.n_vars)
        lower, upper = (np.broadcast_to(bound, len(self.A)) for bound in bounds)
        self.structure = Structure(self.A, lower, upper)
        feasible = np.ones((2**11, 2 ** (self.n_vars - 11)), bool)
        for row in zip(self.A, lower, upper, strict=True):
            feasible &= _holds(*row)
        self._feasible = feasible
        self._packed = np.packbits(feasible, axis=1)

    def scores(self, rng, count):
        """Scores that follow the weights or not, with near-ties, masks and changes of scale."""
        rows, n = [], self.n_vars
        for _ in range(count):
            weights = np.abs(self.A[-1])
            scores = [
                weights + rng.integers(0, 3, n),
                weights * (1 + 0.1 * rng.normal(size=n)),
                rng.integers(-3, 20, n).astype(float),
                rng.normal(size=n) + 0.5,
            ][rng.integers(4)]
            scores = scores + rng.choice([0, 0, 1e-8, 1e-6, 1e-4]) * rng.normal(size=n)
            scores *= rng.choice([1, 1, 1, 1e-6, 1e6])
            if rng.random() < 0.3:
                scores[rng.random(n) < 0.2] = rng.choice([-INF, -1e9 * np.abs(scores).max()])
            rows.append(scores)
        return np.array(rows)

    def is_right(self, scores, result):
        if result.status == "infeasible":
            return not self._any_above(scores, -INF)
        if result.status != "optimal":
            return False
        y = result.y.astype(bool)
        place = (y * (1 << np.arange(self.n_vars))).sum()
        value = scores[y].sum(dtype=np.longdouble)
        tolerance = 1e-9 * (scores.clip(min=0).sum() - scores[y].clip(max=0).sum())
        feasible = self._feasible[place % 2**11, place >> 11] and value > -INF
        return feasible and not self._any_above(scores, value + tolerance)

    def _any_above(self, scores, value):
        left, right = (
            np.array(_subset_sums(half.astype(np.longdouble))) for half in np.split(scores, [11])
        )
        order = np.argsort(-right)
        with np.errstate(invalid="ignore"):
            counts = np.searchsorted(-right[order], np.where(left > -INF, left - value, -INF))
        best = np.zeros((len(right) + 1, self._packed.shape[1]), np.uint8)
        best[1 + np.arange(len(right)), order // 8] = 128 >> (order % 8)
        best = np.bitwise_or.accumulate(best.view(np.uint64))
        return bool((self._packed.view(np.uint64) & best[counts]).any())


def _holds(weights, lower, upper):
    exact = [int(Fraction(weight) * SCALE) for weight in weights]
    left, right = (
        _subset_sums(np.array(exact[:11], object)),
        _subset_sums(np.array(exact[11:], object)),
    )
    ranked, tolerance = sorted(right), int(Fraction(1e-9) * SCALE)
    rank = np.array([bisect_left(ranked, each) for each in right], np.int16)
    low = -(2**999) if lower == -INF else int(Fraction(lower) * SCALE) - tolerance
    high = int(Fraction(upper) * SCALE) + tolerance
    first = np.array([bisect_left(ranked, low - each) for each in left], np.int16)
    end = np.array([bisect_right(ranked, high - each) for each in left], np.int16)
    return (first[:, None] <= rank) & (rank < end[:, None])


def _subset_sums(terms):
    sums = np.zeros(1, terms.dtype)
    for term in terms:
        sums = np.concatenate([sums, sums + term])
    return sums
