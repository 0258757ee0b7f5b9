"""Reads text files as people save them: compressed or not, in any usual encoding."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, TextIO

from amortilp.errors import InputError
from amortilp.files.compression import Damaged, Source, open_bytes

logger = logging.getLogger("amortilp")

MAX_LINE = 20_000_000
"""The most characters in a line. A long novel has a tenth of that."""

MAX_BLANK_LINES = 1_000_000
"""The most blank lines in a row."""

MAX_HELD_LINES, MAX_HELD_CHARACTERS = 5_000_000, 500_000_000
"""The limits of a file that is held in memory whole, as training data is."""

_ENCODINGS = ["cp1252", "utf-8", "utf-8-sig"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_NOT_TEXT = {
    rb"%PDF-": "a PDF file",
    rb"PK\x03\x04": "a zip archive or an Office document",
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "an Office document",
    rb"\{\\rtf": "an RTF file",
    rb"(?s).{256}\0ustar[\0 ]": "a tar archive",
}
_HEAD = 4096

# Undecodable bytes are carried as the lone surrogates U+DC00 to U+DCFF, which no text holds.
_ESCAPE = "amortilp.escape"
_ESCAPED = re.compile("[\udc00-\udcff]")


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


def read_lines(
    path: Source, encoding: str | None = None, *, limit: int = MAX_HELD_CHARACTERS
) -> Iterator[tuple[int, str]]:
    """Each line's number, from 1, and its text. Refuses a file of over `limit` characters."""
    texts, size, guessed = [], 0, None
    for line in scan_lines(path, encoding):
        if line.error:
            raise InputError(f"{path}, line {line.number}: {line.error}")
        size += len(line.text)
        if size > limit or line.number > MAX_HELD_LINES:
            raise InputError(
                f"{path} is too large to hold in memory: the limits are {MAX_HELD_LINES:,} lines "
                f"and {limit:,} characters"
            )
        guessed = guessed or (line.number if line.guessed else None)
        texts.append(line.text)
    if guessed:
        logger.warning("%s, line %d: read as Windows-1252, since it is not UTF-8", path, guessed)
    return enumerate(texts, 1)


def read_text(
    path: Source, encoding: str | None = None, *, limit: int = MAX_HELD_CHARACTERS
) -> str:
    """The whole file, with every line ended by a line feed."""
    return "".join(f"{text}\n" for _, text in read_lines(path, encoding, limit=limit))


def scan_lines(path: Source, encoding: str | None = None) -> Iterator[Line]:
    """Like `read_lines`, but a line that is not text is marked and the rest are still read."""
    with open_bytes(path) as stream:
        head = stream.peek()[:_HEAD]
        for magic, what in _NOT_TEXT.items():
            if re.match(magic, head):
                raise InputError(f"{path} is {what}: unpack it, or save it as a text file")
        known, number, n_blank = _file_encoding(head, encoding), 0, 0
        decoded = io.TextIOWrapper(stream, known or "utf-8", _ESCAPE)
        try:
            while raw := decoded.readline(MAX_LINE + 1):
                text, number = raw.removesuffix("\n"), number + 1
                n_blank = n_blank + 1 if raw.isspace() else 0
                if n_blank > MAX_BLANK_LINES:
                    problem = f"over {MAX_BLANK_LINES:,} lines in a row are blank"
                    yield Line(number, "", f"{problem}, so the rest is not read: remove them")
                    return
                if len(text) > MAX_LINE:
                    problem = f"the line has over {MAX_LINE:,} characters: break it up"
                    yield Line(number, _ESCAPED.sub("\ufffd", text[:100]), problem)
                    _skip_line(decoded)
                elif text.isascii() and "\0" not in text:
                    yield Line(number, text)
                else:
                    # Files joined with `cat` have a mark at the start of each.
                    yield _checked(number, text.lstrip("\ufeff"), known)
        except Damaged as error:
            yield Line(number + 1, "", f"the file is {error}")


def check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise InputError(
            f"unknown encoding {encoding!r}: give one such as utf-8, cp1251 or shift_jis"
        ) from None


def _skip_line(stream: TextIO) -> None:
    while stream.readline(1 << 20)[-1:] not in "\n":
        pass


def _file_encoding(head: bytes, given: str | None) -> str | None:
    """A byte-order mark decides, then the user. None means UTF-8, or else Windows-1252."""
    if head.isascii() and b"\0" not in head and not given:
        return None
    import chardet

    detected = chardet.detect(head, include_encodings=_ENCODINGS, compat_names=False)
    found, name = detected["encoding"] or "", given and codecs.lookup(given).name
    if found == "utf-8-sig":
        return given and found
    if found in ("utf-16", "utf-32") or found.startswith(name or ("utf-16", "utf-32")):
        return found
    return f"{name}-le" if name in ("utf-16", "utf-32") else given


def _checked(number: int, text: str, encoding: str | None) -> Line:
    readable, n_undecoded = _ESCAPED.subn("\ufffd", text)
    if "\0" in text:
        return Line(number, readable, "it holds NUL bytes, so it is not text: save it as UTF-8")
    if not n_undecoded:
        return Line(number, text)
    if not encoding:  # One choice is left, and chardet would take a short line for binary data.
        with suppress(UnicodeDecodeError):
            return Line(
                number, text.encode(errors="surrogateescape").decode("cp1252"), guessed=True
            )
    tried = encoding or "UTF-8 or Windows-1252"
    return Line(number, readable, f"it is not valid {tried}: save the file as UTF-8")
