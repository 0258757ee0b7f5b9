"""Timing the peers. Their models are built off the clock, and they read and write no file."""

import time
from functools import lru_cache

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.engine.batch import Batch
from amortilp.model.rows import ROW_TOLERANCE
from amortilp.model.structure import Structure, definition_of
from amortilp.proofs.groups import find_groups
from amortilp_jobs.bench.instances import scores_of
from amortilp_jobs.bench.measurement import Measurement
from amortilp_jobs.bench.peers import Peer, PeerFactory, WarmHighsLp

_KEPT_MODELS = 1024
_TRIAL_SHARE = 0.1
_CHECKED_AT_ONCE = 4096


def time_peer(
    method: str, factory: PeerFactory, batch: Batch, shuffled: Ints, budget: float
) -> Measurement:
    """Solve as many of the `shuffled` instances as fit in `budget` seconds."""
    plain = _solve(method, factory, False, batch, shuffled, _TRIAL_SHARE * budget)
    presolved = _solve(method, factory, True, batch, plain.rows, plain.seconds)
    presolve = presolved.seconds < plain.seconds
    return _solve(method, factory, presolve, batch, shuffled, budget)


def _solve(
    method: str, factory: PeerFactory, presolve: bool, batch: Batch, rows: Ints, budget: float
) -> Measurement:
    @lru_cache(_KEPT_MODELS)
    def peer_of(structure: Structure) -> Peer:
        return factory(structure, presolve)

    has_masks = bool(np.isinf(batch.scores).any())
    seconds, objectives, deadline = 0.0, [], time.perf_counter() + budget
    for row in rows.tolist():
        structure, given = batch.structures[batch.structure_index[row]], scores_of(batch, row)
        allowed = np.isfinite(given)
        scores = np.where(allowed, given if structure.sense == "max" else -given, 0.0)
        peer, began = peer_of(structure), time.perf_counter()
        y = peer.solve(scores, allowed if has_masks else None)
        seconds += time.perf_counter() - began
        objectives.append(np.nan if y is None else given[y].sum())
        if time.perf_counter() > deadline:
            break
    coverage = "all" if len(objectives) == len(batch) else "random"
    return Measurement(method, coverage, seconds, rows[: len(objectives)], np.array(objectives))


def time_local_best(method: str, batch: Batch, shuffled: Ints, budget: float) -> Measurement:
    """The warm HiGHS loop behind a NumPy check of each group's best, a structure at a time.

    All instances are checked, so that the check is charged at its bulk rate. The measurement
    covers the shuffled instances up to the last one that the loop reaches within the budget.
    """
    objectives, check_seconds = np.full(len(batch), np.nan), 0.0
    by_structure = shuffled[batch.structure_index[shuffled].argsort(kind="stable")]
    boundaries = np.flatnonzero(np.diff(batch.structure_index[by_structure])) + 1
    for rows in np.split(by_structure, boundaries):
        check = _LocalBest(batch.structures[batch.structure_index[rows[0]]])
        for some in np.array_split(rows, -(-len(rows) // _CHECKED_AT_ONCE)):
            scores = batch.scores[batch.offsets[some, None] + np.arange(check.n_vars)]
            began = time.perf_counter()
            y, feasible = check(scores)
            check_seconds += time.perf_counter() - began
            objectives[some[feasible]] = np.where(y, scores, 0.0)[feasible].sum(axis=1)

    left = np.flatnonzero(np.isnan(objectives[shuffled]))
    covered, seconds = shuffled, 0.0
    if len(left):
        loop = time_peer(method, WarmHighsLp, batch, shuffled[left], budget)
        objectives[loop.rows], seconds = loop.objectives, loop.seconds
        if len(loop.rows) < len(left):
            covered = shuffled[: left[len(loop.rows)]]
    seconds += check_seconds * len(covered) / len(shuffled)
    coverage = "all" if len(covered) == len(batch) else "random"
    return Measurement(method, coverage, seconds, covered, objectives[covered])


class _LocalBest:
    def __init__(self, structure: Structure) -> None:
        self.n_vars, self._minimise = structure.n_vars, structure.sense == "min"
        self._matrix = structure.A
        self._lower = structure.lower[:, None] - ROW_TOLERANCE
        self._upper = structure.upper[:, None] + ROW_TOLERANCE
        rows = definition_of(structure).equivalence_class.rows
        indptr, members, n_exact = find_groups(self.n_vars, rows)
        sizes = np.diff(indptr)
        # Groups of one size and kind form a block, which one argmax answers.
        self._blocks = [
            (members[indptr[groups, None] + np.arange(size)], lowest)
            for size in np.unique(sizes[sizes > 0])
            for kind, lowest in ((slice(n_exact), -np.inf), (slice(n_exact, None), 0.0))
            if len(groups := np.arange(len(sizes))[kind][sizes[kind] == size])
        ]

    def __call__(self, scores: Floats) -> tuple[Flags, Flags]:
        """The best assignment for each row of `scores`, and whether it is feasible."""
        gains = -scores if self._minimise else scores
        y, instances = np.zeros(scores.shape, np.bool_), np.arange(len(scores))[:, None]
        for members, lowest in self._blocks:
            winners = members[np.arange(len(members)), gains[:, members].argmax(axis=2)]
            y[instances, winners] = gains[instances, winners] > lowest
        activity = self._matrix @ y.T
        return y, ((activity >= self._lower) & (activity <= self._upper)).all(axis=0)
