"""Filling a store from an exported file, with checks: a wrong entry proves wrong answers."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amortilp.cache.entry import CHECKSUM_BYTES, Entry, encode, record_size
from amortilp.cache.paging import PAGE_BYTES
from amortilp.cache.stores.store import FORMAT_VERSION, Addition, Store
from amortilp.cache.upkeep.diagrams import import_diagrams
from amortilp.cache.upkeep.exporting import FORMAT_KEY, SCHEMA
from amortilp.cache.upkeep.scanning import decode_class, snapshot_of
from amortilp.cache.upkeep.verification import INFEASIBLE, Checker
from amortilp.errors import InputError, SolverError, check_format
from amortilp.model.canonical import EquivalenceClass

_ROWS_A_BATCH = 256


class _Row(NamedTuple):
    number: int
    equivalence_class: EquivalenceClass
    entry: Entry
    record: bytes


@dataclass
class Imported:
    added: int = 0
    already_there: int = 0
    diagrams: int = 0
    dropped_diagrams: int = 0


class ExportedFile:
    """Reading raises InputError at the first row that is not as an export wrote it."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        with self._explained():
            self._parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        version = (self._parquet.metadata.metadata or {}).get(FORMAT_KEY, b"1")
        check_format(name, version, FORMAT_VERSION)
        if missing := [
            name for name in SCHEMA.names if name not in self._parquet.schema_arrow.names
        ]:
            raise InputError(
                f"{name} has no column {missing[0]}: give a file from `amortilp cache export`"
            )

    def check(self, sample: int, solver: str, seed: int | None) -> int:
        """Check every row's feasibility, solve `sample` of them again, and return how many."""
        n_rows = self._parquet.metadata.num_rows
        chosen = np.zeros(n_rows, np.bool_)
        chosen[np.random.default_rng(seed).choice(n_rows, min(sample, n_rows), replace=False)] = (
            True
        )
        for equivalence_class, rows in self._by_class():
            with closing(Checker(equivalence_class, solver)) as checker:
                for row in rows:
                    if not checker.is_feasible(row.entry):
                        raise self._refusal(row.number, INFEASIBLE)
                    if chosen[row.number]:
                        self._solve_again(checker, row)
        return int(chosen.sum())

    def copy_to(self, store: Store) -> Imported:
        """Add what the store lacks, so that an import can be repeated or resumed."""
        counts = Imported()
        footer = self._parquet.metadata.metadata or {}
        counts.diagrams, counts.dropped_diagrams = import_diagrams(store, footer)
        for equivalence_class, rows in self._by_class():
            snapshot = snapshot_of(store, equivalence_class.key) or ()
            present = {record[:CHECKSUM_BYTES] for record, entry in snapshot if entry}
            page_rows = 1 + PAGE_BYTES // record_size(equivalence_class.n_vars)
            while page := [row.record for row in islice(rows, page_rows)]:
                new = [record for record in page if record[:CHECKSUM_BYTES] not in present]
                if new:
                    store.append([Addition(equivalence_class, new)])
                counts.added += len(new)
                counts.already_there += len(page) - len(new)
        return counts

    def _solve_again(self, checker: Checker, row: _Row) -> None:
        try:
            reason = checker.refute(row.entry)
        except SolverError as error:
            raise SolverError(f"cannot check row {row.number} of {self._name}: {error}") from None
        if reason:
            raise self._refusal(row.number, reason)

    def _by_class(self) -> Iterator[tuple[EquivalenceClass, Iterator[_Row]]]:
        return groupby(self._rows(), lambda row: row.equivalence_class)

    def _rows(self) -> Iterator[_Row]:
        current = None
        for number, cells in enumerate(self._cells()):
            key = cells["class_key"]
            if current is None or current.key != key:
                current = decode_class(key or "", cells["constraints"] or b"")
                if current is None:
                    raise self._refusal(
                        number, "it starts a class without that class's constraints"
                    )
            entry = _entry_of(cells, current.n_vars)
            if entry is None:
                raise self._refusal(number, "it is not an entry of its class")
            record = encode(key, entry)
            if record[:CHECKSUM_BYTES] != cells["checksum"]:
                raise self._refusal(number, "it does not match its checksum")
            yield _Row(number, current, entry, record)

    def _cells(self) -> Iterator[dict[str, Any]]:
        with self._explained():
            for batch in self._parquet.iter_batches(_ROWS_A_BATCH, columns=SCHEMA.names):
                yield from batch.select(SCHEMA.names).cast(SCHEMA).to_pylist()

    def _refusal(self, number: int, reason: str) -> InputError:
        return InputError(
            f"{self._name}, row {number}: {reason}. Nothing was imported: run "
            "`amortilp cache verify --all --drop` on the cache that it came from, and export again"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(f"cannot read {self._name} as an exported cache: {error}") from None


def _entry_of(cells: dict[str, Any], n_vars: int) -> Entry | None:
    if any(cells[name] is None for name in ("scores", "selected", "margin", "solver")):
        return None
    scores, selected = np.array(cells["scores"], np.float64), cells["selected"]
    if len(scores) != n_vars or not all(
        each is not None and 0 <= each < n_vars for each in selected
    ):
        return None
    finite = np.isfinite(scores[selected]).all() and np.isfinite(cells["margin"])
    if not (finite and (scores < np.inf).all()):
        return None
    return Entry(scores, np.array(selected, np.int64), cells["margin"], cells["solver"])
