"""The structured SVM's dual, restricted to a working set of solutions for each example.

    primal:  minimise ½‖w‖² + C Σᵢ ξᵢ²,  where ξᵢ = max(0, max over y of loss(y) − w · direction(y))
    dual:    maximise Σ α loss − ½‖w‖² − Σᵢ (Σ of example i's α)² / 4C  over α ≥ 0,
             where w = Σ α direction

Any α gives a lower bound on the optimum and any w an upper one, once ξ is known exactly.
"""

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.compiled import kernel
from amortilp.learn.dataset import Dataset, Variables
from amortilp.learn.linear import add_signed
from amortilp.learn.working_sets import WorkingSets, along, empty_sets, renewed, score_support

IDLE_LIMIT = 5
"""A solution whose α stays 0 through this many rounds of inference leaves its working set."""

TURNS = 3
"""A visit to an example goes through its coordinates this many times."""

LAGGING, EXTRA_VISITS = 3.0, 3
"""An example with this many times the mean gap gets these extra visits after a sweep."""


class Dual:
    """The working sets, their dual variables and the weights that follow from them."""

    def __init__(self, dataset: Dataset, C: float) -> None:
        self.weights = dataset.zero_weights()
        self._zeros = dataset.zero_weights()
        self._variables = dataset.variables
        self._scratch = np.empty(len(dataset.variables.gold))
        self._C = C
        self._sets = empty_sets(len(dataset))

    def objective(self) -> float:
        totals = np.bincount(self._sets.example, self._sets.alpha)
        gain = _dot(self._sets.alpha, self._sets.loss) - _dot(totals, totals) / (4 * self._C)
        return gain - _dot(self.weights, self.weights) / 2

    def primal_objective(self, violations: Floats) -> float:
        """The primal objective, if these are the examples' largest violations."""
        slacks = np.maximum(violations, 0.0)
        return _dot(self.weights, self.weights) / 2 + self._C * _dot(slacks, slacks)

    def largest_violations(self) -> Floats:
        """The largest violation in each working set, and -inf in an empty one."""
        largest = np.full(len(self._sets.starts) - 1, -np.inf)
        _raise_to_violations(self._variables, self._sets, self.weights, self._scratch, largest)
        return largest

    def add(self, examples: Ints, mistakes: Ints) -> None:
        """Hold a new solution for each of `examples`, and let go of those that have been idle."""
        sets = self._sets._replace(idle=np.where(self._sets.alpha > 0, 0, self._sets.idle + 1))
        kept = sets.idle < IDLE_LIMIT
        self._sets = renewed(sets, self._variables, kept, examples, mistakes, self._zeros)

    def ascend(self, gap: float, max_sweeps: int, random: np.random.Generator) -> None:
        """Raise the dual until it is within about `gap` of the primal over the working sets."""
        sets = self._sets
        gaps = np.zeros(len(sets.starts) - 1)
        scratch = self._scratch, *np.empty((2, len(sets.alpha)))

        def visit(chosen: Flags) -> None:
            order = random.permutation(np.flatnonzero(chosen))
            _visit_each(self._variables, sets, order, self._C, self.weights, gaps, *scratch)

        for _ in range(max_sweeps):
            visit(np.diff(sets.starts) > 0)
            if gaps.sum() <= gap:
                break
            for _ in range(EXTRA_VISITS):
                visit(gaps > LAGGING * gaps.mean())


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """Without BLAS, whose threads would spin on other cores long after each call."""
    return float(np.einsum("i,i", first.ravel(), second.ravel()))


@kernel
def _visit_each(
    variables: Variables,
    sets: WorkingSets,
    order: Ints,
    C: float,
    weights: Floats,
    gaps: Floats,
    scratch: Floats,
    slopes: Floats,
    changes: Floats,
) -> None:
    """Raise the dual over each example's α, and note in `gaps` the duality gap found there.

    With `A` the sum of its α, an example's share of the gap is `Cξ² + A²/4C − Σ α violation`.
    """
    for example in order:
        first, end = sets.starts[example], sets.starts[example + 1]
        score_support(variables, sets, example, weights, scratch)
        slack, paid, total = 0.0, 0.0, sets.alpha[first:end].sum()
        for j in range(first, end):
            violation = sets.loss[j] - along(sets, j, scratch)
            slack = max(slack, violation)
            paid += sets.alpha[j] * violation
            slopes[j] = violation - total / (2 * C)
        gaps[example] = C * slack**2 + total**2 / (4 * C) - paid
        if slack > 0 or total > 0:
            _ascend_within(sets, first, end, C, slopes, changes)
            _move_weights(variables, sets, example, changes, weights, scratch)


@kernel
def _ascend_within(
    sets: WorkingSets, first: int, end: int, C: float, slopes: Floats, changes: Floats
) -> None:
    """Maximise the dual along each α of one set in turn.

    The products of the directions keep the slopes current, so a step does not touch the weights.
    """
    changes[first:end] = 0.0
    ridge = 1 / (2 * C)
    for _ in range(TURNS):
        for j in range(first, end):
            row = sets.gram_offsets[j] - first
            change = max(slopes[j] / (sets.gram[row + j] + ridge), -sets.alpha[j])
            if change != 0.0:
                sets.alpha[j] += change
                changes[j] += change
                for other in range(first, end):
                    slopes[other] -= change * (sets.gram[row + other] + ridge)


@kernel
def _move_weights(
    variables: Variables,
    sets: WorkingSets,
    example: int,
    changes: Floats,
    weights: Floats,
    sizes: Floats,
) -> None:
    """`weights += Σ change · direction`, with one step for each variable."""
    support = sets.support[sets.support_offsets[example] : sets.support_offsets[example + 1]]
    for v in support:
        sizes[v] = 0.0
    for j in range(sets.starts[example], sets.starts[example + 1]):
        if changes[j] != 0.0:
            for v in sets.mistakes[sets.offsets[j] : sets.offsets[j + 1]]:
                sizes[v] += changes[j]
    for v in support:
        if sizes[v] != 0.0:
            add_signed(variables, weights, v, sizes[v])


@kernel
def _raise_to_violations(
    variables: Variables, sets: WorkingSets, weights: Floats, scratch: Floats, largest: Floats
) -> None:
    for example in range(len(largest)):
        score_support(variables, sets, example, weights, scratch)
        for j in range(sets.starts[example], sets.starts[example + 1]):
            largest[example] = max(largest[example], sets.loss[j] - along(sets, j, scratch))
