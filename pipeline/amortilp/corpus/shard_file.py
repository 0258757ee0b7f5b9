"""One file of a corpus that is being written."""

from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq

from amortilp.corpus.formats import FORMAT, FORMAT_KEY, READ_ERRORS, open_parquet
from amortilp.errors import InputError
from amortilp.files.location import Location

GROUP_BYTES = 16 << 20
_SHARD_KEY = "amortilp.shard"


class ShardFile:
    """A Parquet file that is written a row group at a time and appears on `commit`."""

    def __init__(self, location: Location) -> None:
        _refuse_foreign(location)
        self._location = location
        self._open = ExitStack()
        self._writer: pq.ParquetWriter | None = None
        self._held: list[pa.RecordBatch] = []
        self._bytes = 0

    def add(self, records: pa.RecordBatch) -> None:
        self._held.append(records)
        self._bytes += records.nbytes + 2000  # A batch of one row is mostly its overhead.
        if self._bytes >= GROUP_BYTES:
            self._flush(records.schema)

    def commit(self, schema: pa.Schema) -> None:
        self._flush(schema)
        self._open.close()

    def discard(self) -> None:
        self._held = []
        self._open.__exit__(InterruptedError, InterruptedError(), None)

    def _flush(self, schema: pa.Schema) -> None:
        if self._writer is None:
            self._location.parent.make_folder()
            file = self._open.enter_context(self._location.replacing())
            schema = schema.with_metadata({FORMAT_KEY: str(FORMAT), _SHARD_KEY: "1"})
            writer = pq.ParquetWriter(
                file,
                schema,
                compression="zstd",
                use_dictionary=["structure"],
                write_page_checksum=True,
            )
            self._writer = self._open.enter_context(writer)
        if self._held:
            self._writer.write_table(pa.Table.from_batches(self._held).combine_chunks())
        self._held, self._bytes = [], 0


def _refuse_foreign(location: Location) -> None:
    if not location.exists():
        return
    try:
        with open_parquet(location) as parquet:
            if _SHARD_KEY.encode() in (parquet.metadata.metadata or {}):
                return
    except READ_ERRORS:
        pass
    raise InputError(
        f"{location} was not written by a CorpusWriter: choose another shard or folder"
    )
