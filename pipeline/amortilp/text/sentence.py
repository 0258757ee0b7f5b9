"""A parsed sentence, as every text task reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Span = tuple[int, int]
"""The first word of a run of words, and the word after its last."""


@dataclass(frozen=True)
class Sentence:
    """Every sequence has one item a word. There are no whitespace words.

    Attributes:
        text: The sentence as it was written.
        words: Word `i` stands at `text[starts[i]:ends[i]]`.
        lemmas: Empty strings where unknown, as in the next two.
        pos: Universal part-of-speech tags.
        tags: Penn Treebank tags.
        heads: The index of each word's head, or −1 for a root. They form no cycle.
        deps: Dependency labels, spaCy's or Universal Dependencies'.
        document_id: The `id` of its document.
        number: How many of that document's sentences come before it.
    """

    text: str
    words: Sequence[str]
    starts: Sequence[int]
    ends: Sequence[int]
    lemmas: Sequence[str]
    pos: Sequence[str]
    tags: Sequence[str]
    heads: Sequence[int]
    deps: Sequence[str]
    document_id: str = ""
    number: int = 0

    def __len__(self) -> int:
        return len(self.words)

    def span(self, start: int, end: int) -> dict[str, Any]:
        """The words from `start` up to `end` as a value with `TextTask.SPAN_FIELDS`."""
        first, last = self.starts[start], self.ends[end - 1]
        text = self.text[first:last]
        return {"start": start, "end": end, "start_char": first, "end_char": last, "text": text}

    @classmethod
    def from_words(
        cls,
        words: Sequence[str],
        *,
        lemmas: Sequence[str] | None = None,
        pos: Sequence[str] | None = None,
        tags: Sequence[str] | None = None,
        heads: Sequence[int] | None = None,
        deps: Sequence[str] | None = None,
    ) -> "Sentence":
        """A sentence whose text is its words with a space between each two."""
        starts, position = [], 0
        for word in words:
            starts.append(position)
            position += len(word) + 1
        unknown = [""] * len(words)
        return cls(
            text=" ".join(words),
            words=words,
            starts=starts,
            ends=[start + len(word) for start, word in zip(starts, words, strict=True)],
            lemmas=lemmas or unknown,
            pos=pos or unknown,
            tags=tags or unknown,
            heads=heads or [-1] * len(words),
            deps=deps or unknown,
        )
