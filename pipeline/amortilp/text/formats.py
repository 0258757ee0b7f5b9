"""The formats that documents come in: which one a file has, and its records in it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from amortilp.files.compression import open_bytes, plain_suffix
from amortilp.files.lines import scan_lines
from amortilp.files.location import Location
from amortilp.text.conllu import conllu_records
from amortilp.text.json_lines import json_records
from amortilp.text.parquet import MAGIC, parquet_records
from amortilp.text.passage import Passage, Reading, Record
from amortilp.text.plain import line_records, text_records
from amortilp.text.sgml import OPENING, sgml_records

FORMATS = ("text", "lines", "jsonl", "parquet", "sgml", "conllu")

BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".sgml": "sgml",
    ".sgm": "sgml",
    ".conllu": "conllu",
    ".conll": "conllu",
}
_PROSE_SUFFIX = re.compile(r"(\.txt|\.text|\.[\d_-]+)?")
_STRUCTURED = (".csv", ".tsv", ".htm", ".html", ".xml")
_JSON_OBJECT = re.compile(r'\{\s*"')
_CONLLU_WORD = re.compile(r"1(-\d+)?(\t[^\t]*){9}")


def format_of(location: Location, name: str, reading: Reading, alone: bool = False) -> str | None:
    """By the user's word, the file's suffix or its first lines. None if it is no document.

    A file that is given `alone` is meant to be read, so any suffix will do for plain text but
    one that promises a table or markup.
    """
    suffix = plain_suffix(name)
    if known := reading.format or BY_SUFFIX.get(suffix):
        return known
    with open_bytes(location) as stream:
        start = stream.read(1024)
    if start.startswith(MAGIC) and b"\0" in start:
        return "parquet"
    prose = suffix not in _STRUCTURED if alone else _PROSE_SUFFIX.fullmatch(suffix)
    return _by_content(location, reading) or ("text" if prose else None)


def records_of(
    location: Location, name: str, format: str, reading: Reading, first: int = 1
) -> Iterator[Record]:
    """The file's records in order, from line `first` or earlier.

    A file with none counts as an empty document, so that a failed export does not go unseen.
    """
    records = _records(location, name, format, reading, first)
    yield next(records, None) or Record(1, partial(Passage, name, 1, ""))
    yield from records


def _records(
    location: Location, name: str, format: str, reading: Reading, first: int
) -> Iterator[Record]:
    if format == "parquet":
        return parquet_records(location, name, reading, first)
    lines = scan_lines(location, reading.encoding)
    if format == "jsonl":
        return json_records(name, lines, reading)
    readers = {
        "text": text_records,
        "lines": line_records,
        "sgml": sgml_records,
        "conllu": conllu_records,
    }
    return readers[format](name, lines)


def _by_content(location: Location, reading: Reading) -> str | None:
    for line in islice(scan_lines(location, reading.encoding), 50):
        text = line.text.strip()
        if OPENING.match(text):
            return "sgml"
        if _JSON_OBJECT.match(text):
            return "jsonl"
        if _CONLLU_WORD.fullmatch(text):
            return "conllu"
        if text and not text.startswith(("#", "<")):
            break
    return None
