"""The structured SVM's dual, restricted to a working set of solutions for each example.

    primal:  minimise ½‖w‖² + C Σᵢ ξᵢ²,  where ξᵢ = max(0, max over y of loss(y) − w · direction(y))
    dual:    maximise Σ α loss − ½‖w‖² − Σᵢ (Σ of example i's α)² / 4C  over α ≥ 0,
             where w = Σ α direction

Any α gives a lower bound on the optimum and any w an upper one, once ξ is known exactly.
"""

from typing import NamedTuple

import numpy as np

from amortilp.arrays import Floats, Ints, offsets_of, take_runs
from amortilp.compiled import kernel
from amortilp.learn.dataset import Dataset, Variables
from amortilp.learn.linear import along, squared_length, step

IDLE_EPOCHS = 5
"""A solution whose α stays 0 for this many epochs leaves its working set."""

SWEEPS_A_ROUND = 4
MAX_ROUNDS = 250


class Held(NamedTuple):
    """All working sets. Solution `j` makes `mistakes[offsets[j]:offsets[j + 1]]`."""

    offsets: Ints
    mistakes: Ints
    example: Ints
    loss: Floats
    squared_length: Floats
    alpha: Floats
    idle: Ints


class Dual:
    """The working sets, their dual variables and the weights that follow from them."""

    def __init__(self, dataset: Dataset, C: float) -> None:
        self.weights = dataset.zero_weights()
        self._zeros = dataset.zero_weights()
        self._variables = dataset.variables
        self._C = C
        self._totals = np.zeros(len(dataset))
        none, no_numbers = np.zeros(0, np.int64), np.zeros(0)
        self._held = Held(offsets_of([]), none, none, no_numbers, no_numbers, no_numbers, none)

    def objective(self) -> float:
        gain = self._held.alpha @ self._held.loss - self._totals @ self._totals / (4 * self._C)
        return float(gain - np.vdot(self.weights, self.weights) / 2)

    def primal_objective(self, violations: Floats) -> float:
        """The primal objective, if these are the examples' largest violations."""
        slacks = np.maximum(violations, 0.0)
        return float(np.vdot(self.weights, self.weights) / 2 + self._C * (slacks @ slacks))

    def largest_violations(self) -> Floats:
        """The largest violation in each working set, and -inf in an empty one."""
        return self._largest(self._violations())

    def add(self, examples: Ints, mistakes: Ints) -> None:
        """Hold a new solution for each of `examples`. Both arrays are in ascending order."""
        starts = np.searchsorted(mistakes, self._variables.offsets[examples])
        offsets = np.append(starts, len(mistakes))
        loss, lengths = np.empty((2, len(examples)))
        _measure(self._variables, offsets, mistakes, self._zeros, loss, lengths)
        new = (mistakes, examples, loss, lengths, np.zeros_like(loss), np.zeros_like(examples))
        self._held = Held(
            np.append(self._held.offsets[:-1], offsets + self._held.offsets[-1]),
            *(np.concatenate(pair) for pair in zip(self._held[1:], new, strict=True)),
        )

    def ascend(self, gap: float, random: np.random.Generator) -> None:
        """Raise the dual until it is within `gap` of the primal over the working sets."""
        held = self._held
        for _ in range(MAX_ROUNDS):
            violations = self._violations()
            if self.primal_objective(self._largest(violations)) - self.objective() <= gap:
                break
            # Most α stay at 0, so a round visits only those that would move now.
            rising = violations > self._totals[held.example] / (2 * self._C)
            active = np.flatnonzero(rising | (held.alpha > 0))
            for _ in range(SWEEPS_A_ROUND):
                random.shuffle(active)
                _sweep(self._variables, held, active, self._C, self._totals, self.weights)
        self._drop_idle()

    def _violations(self) -> Floats:
        violations = np.empty(len(self._held.alpha))
        _write_violations(self._variables, self._held, self.weights, violations)
        return violations

    def _largest(self, violations: Floats) -> Floats:
        largest = np.full(len(self._totals), -np.inf)
        np.maximum.at(largest, self._held.example, violations)
        return largest

    def _drop_idle(self) -> None:
        held = self._held._replace(idle=np.where(self._held.alpha > 0, 0, self._held.idle + 1))
        kept = np.flatnonzero(held.idle < IDLE_EPOCHS)
        offsets, places = take_runs(held.offsets, kept)
        self._held = Held(offsets, held.mistakes[places], *(array[kept] for array in held[2:]))


@kernel
def _sweep(
    variables: Variables, held: Held, order: Ints, C: float, totals: Floats, weights: Floats
) -> None:
    """Maximise the dual exactly along each α in turn."""
    for j in order:
        mistakes, example = held.mistakes[held.offsets[j] : held.offsets[j + 1]], held.example[j]
        slope = held.loss[j] - along(variables, weights, mistakes) - totals[example] / (2 * C)
        change = max(slope / (held.squared_length[j] + 1 / (2 * C)), -held.alpha[j])
        if change != 0.0:
            held.alpha[j] += change
            totals[example] += change
            step(variables, weights, mistakes, change)


@kernel
def _write_violations(variables: Variables, held: Held, weights: Floats, out: Floats) -> None:
    for j in range(len(out)):
        mistakes = held.mistakes[held.offsets[j] : held.offsets[j + 1]]
        out[j] = held.loss[j] - along(variables, weights, mistakes)


@kernel
def _measure(
    variables: Variables,
    offsets: Ints,
    mistakes: Ints,
    zeros: Floats,
    loss: Floats,
    lengths: Floats,
) -> None:
    for j in range(len(loss)):
        own = mistakes[offsets[j] : offsets[j + 1]]
        lengths[j] = squared_length(variables, own, zeros)
        loss[j] = 0.0
        for v in own:
            loss[j] += variables.loss[v]
