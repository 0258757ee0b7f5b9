"""Where a text can be cut so that no sentence is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_PARAGRAPH = 20_000
"""The most characters that are parsed as one piece, which bounds the parser's memory."""

VISIBLE = r"[^\s\u200b\ufeff\x1a]"
"""A character of a word: not white space, a zero-width space, a byte-order mark or Ctrl-Z."""

_VISIBLE = re.compile(VISIBLE)
_CUT_NOTE = f"cut here: no sentence ends within {MAX_PARAGRAPH // 2:,} characters"
_LINE = re.compile(r"([^\S\n\r\u2029]*)([^\n\r\u2029]*)(?:\r\n|[\n\r\u2029]|\Z)")
_BULLET = re.compile(r"[-*•–]\s|\w{1,2}[.)]\s")
# Three small letters before a full stop rule out initials and most titles, such as "Mr.".
_SENTENCE_END = re.compile(r"""(?:[a-z]{3}\.|[!?])["'”’)]*\s+(?=["'“‘(]*[A-Z])""")
_SPACE = re.compile(r"\s+")


class Piece(NamedTuple):
    start: int
    text: str
    note: str | None


def is_blank(text: str) -> bool:
    return _VISIBLE.search(text) is None


def pieces_of(text: str) -> Iterator[Piece]:
    """The paragraphs, with the overlong ones cut. A cut inside a sentence gets a note."""
    for start, end in _paragraphs(text):
        while end - start > MAX_PARAGRAPH:
            stop, clean = _cut(text, start)
            yield Piece(start, text[start:stop], None if clean else _CUT_NOTE)
            start = stop
        yield Piece(start, text[start:end], None)


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each paragraph. A blank line or an indented first line begins one.

    A plain line break does not, since text is often wrapped in the middle of a sentence.
    """
    start, end, indent, listed = None, 0, 0, False
    for line in _LINE.finditer(text):
        margin, words = line.groups()
        indented = len(margin) > indent and not words[:1].islower() and not listed
        blank = is_blank(words)
        if start is not None and (indented or blank):
            yield start, end
            start = None
        if not blank:
            start = line.start(2) if start is None else start
            end, indent, listed = line.end(2), len(margin), bool(_BULLET.match(words))
    if start is not None:
        yield start, end


def _cut(text: str, start: int) -> tuple[int, bool]:
    """Where to end an overlong piece that begins at `start`, and whether a sentence ends there."""
    earliest, latest = start + MAX_PARAGRAPH // 2, start + MAX_PARAGRAPH
    for pattern in (_SENTENCE_END, _SPACE):
        ends = [match.end() for match in pattern.finditer(text, earliest, latest)]
        if ends:
            return ends[-1], pattern is _SENTENCE_END
    return latest, False
