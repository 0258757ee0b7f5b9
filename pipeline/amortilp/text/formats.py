"""The table of readers of documents: which one a file needs, and the records that it finds."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from amortilp.files.compression import plain_suffix
from amortilp.text import conllu, json_lines, parquet, plain, sgml
from amortilp.text.passage import DocumentFile, Passage, Record


@dataclass(frozen=True)
class Reader:
    """A format of documents.

    Attributes:
        records: A file's records in order, from its line `first` or earlier.
        suffixes: A file with one of these has this format.
        recognises: Whether a file with no listed suffix has it, by its content.
        measure: For a format of rows and not of lines, their number and their bytes of text.
        parsed: Whether its passages come with their parse.
    """

    records: Callable[[DocumentFile], Iterator[Record]]
    suffixes: tuple[str, ...] = ()
    recognises: Callable[[DocumentFile], bool] | None = None
    measure: Callable[[DocumentFile], tuple[int, int]] | None = None
    parsed: bool = False

    @property
    def unit(self) -> str:
        return "row" if self.measure else "line"


READERS = {
    "text": Reader(plain.text_records),
    "lines": Reader(plain.line_records),
    "parquet": Reader(parquet.records, (".parquet",), parquet.recognises, parquet.measure),
    "jsonl": Reader(json_lines.records, (".jsonl", ".ndjson", ".json"), json_lines.recognises),
    "sgml": Reader(sgml.records, (".sgml", ".sgm"), sgml.recognises),
    "conllu": Reader(conllu.records, (".conllu", ".conll"), conllu.recognises, parsed=True),
}

_PROSE_SUFFIX = re.compile(r"(\.txt|\.text|\.[\d_-]+)?")
_STRUCTURED = (".csv", ".tsv", ".htm", ".html", ".xml")


def stated_format(file: DocumentFile) -> str | None:
    """By the user's word, or else by the file's suffix."""
    suffix = plain_suffix(file.name)
    named = (name for name, reader in READERS.items() if suffix in reader.suffixes)
    return file.reading.format or next(named, None)


def format_of(file: DocumentFile, alone: bool = False) -> str | None:
    """The stated format, or else the one that the content shows. None if it is no document.

    A file that is given `alone` is meant to be read, so any suffix will do for plain text but
    one that promises a table or markup.
    """
    suffix = plain_suffix(file.name)
    prose = suffix not in _STRUCTURED if alone else _PROSE_SUFFIX.fullmatch(suffix)
    shown = (name for name, each in READERS.items() if each.recognises and each.recognises(file))
    return stated_format(file) or next(shown, "text" if prose else None)


def records_of(file: DocumentFile, format: str) -> Iterator[Record]:
    """A file with no records counts as an empty document, so that a failed export is seen."""
    records = READERS[format].records(file)
    yield next(records, None) or Record(1, partial(Passage, file.name, 1, ""))
    yield from records
