"""The instances that a benchmark runs on, held in memory."""

from pathlib import Path

import numpy as np

from amortilp.arrays import Floats, Ints, offsets_of, take_runs
from amortilp.corpus.layout import Columns
from amortilp.corpus.reader import read_corpus
from amortilp.corpus.writer import CorpusWriter
from amortilp.engine.batch import Batch
from amortilp.errors import InputError
from amortilp.model.structure import Structure


def load(corpus: str, limit: int, columns: Columns | None = None) -> tuple[Batch, bool]:
    """A corpus's first `limit` instances as one batch, and whether those are all that it has.

    Rows that cannot be read, such as those with an unknown structure or length, are left out.
    """
    positions: dict[Structure, int] = {}
    indices, lengths, scores, complete, room = [], [], [], True, limit
    for batch in read_corpus(corpus, columns):
        rows = _readable(batch)[:room]
        complete &= len(rows) == len(batch)
        if room == 0 and not complete:
            break
        part, room = take(batch, rows), room - len(rows)
        known = [positions.setdefault(structure, len(positions)) for structure in part.structures]
        indices.append(np.array(known, np.int64)[part.structure_index])
        lengths.append(np.diff(part.offsets))
        scores.append(part.scores)
    if room == limit:
        raise InputError(f"{corpus} has no instance to time")
    offsets = offsets_of(np.concatenate(lengths))
    return Batch(
        list(positions), np.concatenate(indices), offsets, np.concatenate(scores)
    ), complete


def _readable(batch: Batch) -> Ints:
    rows = np.setdiff1d(np.arange(len(batch)), list(batch.errors)).astype(np.int64)
    n_vars = np.array([structure.n_vars for structure in batch.structures])
    return rows[np.diff(batch.offsets)[rows] == n_vars[batch.structure_index[rows]]]


def take(batch: Batch, rows: Ints) -> Batch:
    offsets, positions = take_runs(batch.offsets, rows)
    return Batch(batch.structures, batch.structure_index[rows], offsets, batch.scores[positions])


def window(batch: Batch, start: int, end: int) -> Batch:
    """Consecutive rows, without copying their scores."""
    offsets = batch.offsets[start : end + 1]
    scores = batch.scores[offsets[0] : offsets[-1]]
    return Batch(batch.structures, batch.structure_index[start:end], offsets - offsets[0], scores)


def scores_of(batch: Batch, row: int) -> Floats:
    return batch.scores[batch.offsets[row] : batch.offsets[row + 1]]


def save(batch: Batch, folder: Path) -> None:
    structures = [batch.structures[position] for position in batch.structure_index]
    with CorpusWriter(folder, shard=0) as writer:
        writer.add(range(len(batch)), structures, np.split(batch.scores, batch.offsets[1:-1]))
