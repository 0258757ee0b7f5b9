"""Inference calls: from the weights to instances, and from the engine's answers to mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.compiled import kernel
from amortilp.engine.batch import APPROXIMATE, INFEASIBLE, INVALID, Answers, Batch
from amortilp.engine.engine import Engine
from amortilp.errors import InputError, SolverError
from amortilp.learn.dataset import Dataset
from amortilp.learn.linear import write_scores

BATCH_EXAMPLES = 8192

TOLERANCE = 2e-9
"""Of `Σ|score|`: what `optimal` allows, and as much again for rounding in the learner's sums."""

ROUNDING = 1e-14
"""Of `Σ|score|`: a solution this close to the gold one ties with it."""


@dataclass(frozen=True)
class Found:
    """The solutions of the examples from `first` on.

    Attributes:
        wrong: For each of their variables, whether it differs from the gold solution.
        violation: By how much each solution outscores the gold one, its loss included if the
            scores were augmented.
        slack: How much more the best solution's violation may be.
        exact: Whether every solution is proved optimal.
    """

    first: int
    wrong: Flags
    violation: Floats
    slack: Floats
    exact: bool


class Inference:
    """Finds the best solutions of a dataset's examples under changing weights."""

    def __init__(self, dataset: Dataset, engine: Engine, *, augmented: bool) -> None:
        self._dataset = dataset
        self._engine = engine
        self._augmented = augmented
        # The model always maximises, and the engine reads scores in the structure's own sense.
        signs = np.array([-1.0 if s.sense == "min" else 1.0 for s in dataset.structures])
        self._sign = signs[dataset.structure_index].repeat(np.diff(dataset.variables.offsets))

    def of_many(self, weights: Floats, first: int, end: int) -> Iterator[Found]:
        for start in range(first, end, BATCH_EXAMPLES):
            yield self.of_range(weights, start, min(start + BATCH_EXAMPLES, end))

    def of_range(self, weights: Floats, first: int, end: int) -> Found:
        dataset, variables = self._dataset, self._dataset.variables
        span = slice(variables.offsets[first], variables.offsets[end])
        offsets = variables.offsets[first : end + 1] - span.start
        scores = np.empty(offsets[-1])
        write_scores(variables, weights, span.start, self._augmented, scores)
        given = np.where(variables.forbidden[span], -np.inf, scores) * self._sign[span]
        index = dataset.structure_index[first:end]
        if end - first == 1:
            batch = Batch([dataset.structures[index[0]]], np.zeros(1, np.int64), offsets, given)
        else:
            batch = Batch(dataset.structures, index, offsets, given)
        answers = self._engine.answer(batch)
        worst = answers.status.max()
        if worst > APPROXIMATE:
            _refuse(answers, first)

        wrong = variables.gold[span].copy()
        violation, slack = np.empty((2, end - first))
        _compare(offsets, scores, answers.offsets, answers.selected, wrong, violation, slack)
        if worst == APPROXIMATE:
            slack += np.where(answers.status == APPROXIMATE, answers.loss_bound, 0.0)
        return Found(first, wrong, violation, slack, exact=bool(worst < APPROXIMATE))

    def check(self, found: Found, held: Floats | float = -np.inf) -> None:
        """Stop if an answer falls short of a solution already known, which proves it wrong.

        `held` is the largest violation among each example's known solutions. The gold solution,
        whose violation is 0, is one more if it is feasible.
        """
        ceiling = found.violation + found.slack
        known = np.maximum(held, 0.0)
        for row in np.flatnonzero(ceiling < known).tolist():
            beaten = np.broadcast_to(held, ceiling.shape)[row] > ceiling[row]
            if beaten or self._dataset.gold_is_feasible(found.first + row):
                raise SolverError(
                    f"inference on example {found.first + row} returned a solution that scores "
                    "less than one already known, so training has stopped; try the other solver "
                    "or an empty cache, and please report this"
                )


def _refuse(answers: Answers, first: int) -> None:
    row = int((answers.status > APPROXIMATE).argmax())
    if answers.status[row] == INFEASIBLE:
        raise InputError(
            f"example {first + row} has no feasible solution; "
            "check its structure and its forbidden variables"
        )
    error = InputError if answers.status[row] == INVALID else SolverError
    raise error(f"inference on example {first + row} failed: {answers.errors.get(row)}")


@kernel
def _compare(
    offsets: Ints,
    scores: Floats,
    starts: Ints,
    selected: Ints,
    flags: Flags,
    violation: Floats,
    slack: Floats,
) -> None:
    """Turn `flags` from the gold solutions into the mistakes, and fill in the last two arrays."""
    for row in range(len(violation)):
        lead, size = 0.0, 0.0
        for v in range(offsets[row], offsets[row + 1]):
            size += abs(scores[v])
            if flags[v]:
                lead -= scores[v]
        for variable in selected[starts[row] : starts[row + 1]]:
            v = offsets[row] + variable
            lead += scores[v]
            flags[v] = not flags[v]
        violation[row] = lead if abs(lead) > ROUNDING * size else 0.0
        slack[row] = TOLERANCE * size
