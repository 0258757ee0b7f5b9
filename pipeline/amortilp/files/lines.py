"""Reads text files as people save them: compressed or not, in any usual encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from amortilp.errors import InputError
from amortilp.files.location import Location

Source = str | os.PathLike[str] | Location

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
FALLBACK = "cp1252"
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
"""What reading raises at the point where a compressed file is damaged."""

_DECOMPRESSORS: tuple[tuple[bytes, Any], ...] = (
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
)
_NOT_TEXT = {
    b"%PDF-": "a PDF file",
    b"PK\x03\x04": "a zip archive or an Office document",
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "an Office document",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"{\\rtf": "an RTF file",
}
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_HEAD = 4096

# Undecodable bytes are carried as the lone surrogates U+DC00 to U+DCFF, which no text holds.
_ESCAPE = "amortilp.escape"
_ESCAPED = re.compile("[\udc00-\udcff]")
# Western words hold few accented letters; Cyrillic, Greek and Asian code pages hold little else.
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|(?:[\x81-\xff][\x40-\xff]){2}[\x81-\xff]{3}")
# The Windows-1252 of CAFÉ’s is by chance valid UTF-8 too, but there it spells CAFɒs.
_PAIRS = [(letter + mark).encode(FALLBACK).decode() for letter in "ÈÉÊËÍÓß" for mark in "…’“”–—™"]
_CHANCE_UTF8 = re.compile(f"(?<=[A-Z]{{2}})[{''.join(_PAIRS)}]|(?<=[a-z])[\u07c0-\u07ff]")


def _escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_ESCAPE, _escape)


class Line(NamedTuple):
    """One line without its ending. With an `error`, U+FFFD stands for what could not be read."""

    number: int
    text: str
    error: str | None = None
    guessed: bool = False
    """Whether it was not UTF-8 and was read as Windows-1252."""


def read_lines(path: Source, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line's number, from 1, and its text. Raises `InputError` at one that is not text."""
    for line in scan_lines(path, encoding):
        if line.error:
            raise InputError(f"{path}, line {line.number}: {line.error}")
        yield line.number, line.text


def read_text(path: Source, encoding: str | None = None) -> str:
    """The whole file, with every line ended by a line feed."""
    return "".join(f"{text}\n" for _, text in read_lines(path, encoding))


def scan_lines(path: Source, encoding: str | None = None) -> Iterator[Line]:
    """Like `read_lines`, but a line that is not text is marked and the rest are still read.

    A byte-order mark decides the encoding, then `encoding`. With neither, a file is UTF-16 if it
    looks so, and otherwise UTF-8, with Windows-1252 for the lines that cannot be UTF-8.
    """
    with open_bytes(path) as stream:
        head = stream.read(_HEAD)
        stream.seek(0)
        known = _marked_encoding(head) or _with_byte_order(encoding, head) or _unmarked_utf16(head)
        _refuse_other_formats(path, head)
        certain = None if known == "utf-8" and not encoding else known
        number = 0
        try:
            for number, raw in enumerate(io.TextIOWrapper(stream, known or "utf-8", _ESCAPE), 1):
                text = raw.removesuffix("\n")
                if text.isascii() and "\0" not in text:
                    yield Line(number, text)
                else:
                    # Files joined with `cat` have a mark at the start of each.
                    yield _checked(number, text.lstrip("\ufeff"), certain)
        except DAMAGE as error:
            yield Line(number + 1, "", f"the file is {_damaged(error)}")


@contextmanager
def open_bytes(path: Source) -> Iterator[Any]:
    """A path or URL as a seekable binary stream, decompressed if its first bytes call for that."""
    try:
        refuse_pipe(path)
        with Location.of(path).open() as raw:
            start = raw.read(10)
            raw.seek(0)
            for magic, decompress in _DECOMPRESSORS:
                if re.match(magic, start):
                    with decompress(raw) as stream:
                        yield stream
                    return
            yield raw
    except DAMAGE as error:
        raise InputError(f"{path} is {_damaged(error)}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def refuse_pipe(path: Source) -> None:
    """Input is read more than once, which a pipe does not allow."""
    if isinstance(path, Location) or not Location.of(path).is_local:
        return
    if path == "-" or Path(path).is_fifo():
        raise InputError(f"cannot read from a pipe ({path}): save the text to a file and give that")


def plain_suffix(name: str) -> str:
    """The lower-case suffix that says what a file holds: `.jsonl` for `News.JSONL.gz`."""
    path = Path(name.lower())
    return (path.with_suffix("") if path.suffix in COMPRESSED_SUFFIXES else path).suffix


def check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise InputError(
            f"unknown encoding {encoding!r}: give one such as utf-8, cp1251 or shift_jis"
        ) from None


def _damaged(error: Exception) -> str:
    return f"cut short or damaged ({error}): copy it again"


def _refuse_other_formats(path: Source, head: bytes) -> None:
    for magic, what in _NOT_TEXT.items():
        if head.startswith(magic):
            raise InputError(f"{path} is {what}: save it as a text file, plain or gzipped")
    if head[257:262] == b"ustar" and head[262:263] in b"\0 " and b"\0" in head[:100]:
        raise InputError(f"{path} is a tar archive: unpack it and give the folder")


def _marked_encoding(head: bytes) -> str | None:
    return next((name for mark, name in _MARKS if head.startswith(mark)), None)


def _with_byte_order(encoding: str | None, head: bytes) -> str | None:
    """Python's plain `utf-16` and `utf-32` read only files that start with a mark."""
    name = encoding and codecs.lookup(encoding).name
    if name == "utf-16":
        return _unmarked_utf16(head) or "utf-16-le"
    if name == "utf-32":
        return "utf-32-be" if head.startswith(b"\0") else "utf-32-le"
    return encoding


def _unmarked_utf16(head: bytes) -> str | None:
    """In UTF-16, Latin text has a zero in every other byte and almost none between."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _checked(number: int, text: str, encoding: str | None) -> Line:
    readable, n_undecoded = _ESCAPED.subn("\ufffd", text)
    if "\0" in text:
        return Line(number, readable, "it holds NUL bytes, so it is not text: save it as UTF-8")
    doubtful = encoding is None and (n_undecoded or _CHANCE_UTF8.search(text))
    if doubtful and (western := _as_windows_1252(text)) is not None:
        return Line(number, western, guessed=True)
    if not n_undecoded:
        return Line(number, text)
    tried = encoding or "UTF-8 or Windows-1252"
    return Line(number, readable, f"it is not valid {tried}: save the file as UTF-8")


def _as_windows_1252(text: str) -> str | None:
    """The line's bytes as Windows-1252, unless they are partly UTF-8 or in another code page."""
    partly_utf8 = not _ESCAPED.sub("", _CHANCE_UTF8.sub("", text)).isascii()
    raw = text.encode("utf-8", "surrogateescape")
    if partly_utf8 or _NOT_WESTERN.search(raw):
        return None
    try:
        return raw.decode(FALLBACK)
    except UnicodeDecodeError:
        return None
