"""A cache as one Parquet file, a row an entry, with the diagrams in its footer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amortilp.arrays import offsets_of
from amortilp.cache.entry import CHECKSUM_BYTES, Entry, record_size
from amortilp.cache.paging import PAGE_BYTES, ROUND_TRIP_BYTES
from amortilp.cache.stores.store import FORMAT_VERSION, Store
from amortilp.cache.upkeep.diagrams import export_diagrams
from amortilp.cache.upkeep.scanning import Snapshot, snapshot_of

FORMAT_KEY, KIND_KEY, KIND = b"amortilp.format", b"amortilp.kind", b"cache"

SCHEMA = pa.schema(
    [
        ("class_key", pa.string()),
        ("scores", pa.list_(pa.float64())),
        ("selected", pa.list_(pa.int64())),
        ("margin", pa.float64()),
        ("solver", pa.string()),
        ("checksum", pa.binary()),
        ("constraints", pa.binary()),  # On the first row of each class.
    ],
    {FORMAT_KEY: str(FORMAT_VERSION), KIND_KEY: KIND},
)


@dataclass
class Exported:
    classes: int = 0
    entries: int = 0
    damaged: int = 0
    diagrams: int = 0


def export_cache(store: Store, file: IO[bytes]) -> Exported:
    """Write every intact entry, with each class's rows together and oldest first."""
    counts = Exported()
    waiting: list[pa.RecordBatch] = []
    size = 0
    with pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        for key in store.class_keys():
            for batch in _batches_of(snapshot_of(store, key), counts):
                waiting.append(batch)
                size += batch.nbytes
                if size >= ROUND_TRIP_BYTES:
                    writer.write_table(pa.Table.from_batches(waiting))
                    waiting, size = [], 0
        writer.write_table(pa.Table.from_batches(waiting, SCHEMA))
        diagrams = dict(export_diagrams(store))
        writer.add_key_value_metadata(diagrams)
        counts.diagrams = len(diagrams)
    return counts


def is_export(file: IO[bytes]) -> bool:
    try:
        return (pq.read_metadata(file).metadata or {}).get(KIND_KEY) == KIND
    except (pa.ArrowException, OSError):
        return False


def _batches_of(snapshot: Snapshot | None, counts: Exported) -> Iterator[pa.RecordBatch]:
    if snapshot is None:
        return
    equivalence_class = snapshot.equivalence_class
    if equivalence_class is None:
        counts.damaged += snapshot.end.position
        return
    constraints: bytes | None = equivalence_class.to_bytes()
    stored = iter(snapshot)
    while page := list(islice(stored, 1 + PAGE_BYTES // record_size(equivalence_class.n_vars))):
        intact = [(record, entry) for record, entry in page if entry is not None]
        counts.damaged += len(page) - len(intact)
        if intact:
            counts.classes += constraints is not None
            counts.entries += len(intact)
            yield _batch(equivalence_class.key, intact, constraints)
            constraints = None


def _batch(
    key: str, stored: Sequence[tuple[bytes, Entry]], constraints: bytes | None
) -> pa.RecordBatch:
    entries = [entry for _, entry in stored]
    columns = [
        [key] * len(entries),
        _list_array([entry.scores for entry in entries]),
        _list_array([entry.selected for entry in entries]),
        [entry.margin for entry in entries],
        [entry.solver for entry in entries],
        [record[:CHECKSUM_BYTES] for record, _ in stored],
        [constraints] + [None] * (len(entries) - 1),
    ]
    return pa.record_batch(columns, schema=SCHEMA)


def _list_array(rows: Sequence[np.ndarray]) -> pa.ListArray:
    offsets = offsets_of([len(row) for row in rows]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, np.concatenate(rows))
