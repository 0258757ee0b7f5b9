"""Helpers for the tests of the readers of documents."""

import pyarrow as pa
import pyarrow.parquet as pq

from amortilp.files.location import Location
from amortilp.text.excerpts import excerpts_of
from amortilp.text.formats import format_of
from amortilp.text.passage import DocumentFile


def divided(path, reading):
    (file,) = Location.of(path).files()
    return excerpts_of(
        file, format_of(DocumentFile(file.location, file.name, reading), True), reading
    )


def parquet(columns, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue().to_pybytes()


def places(passages):
    return [(passage.id, passage.line, passage.text) for passage in passages]


def errors(passages):
    return {passage.line: passage.error for passage in passages if passage.error}
