"""What the features of both text tasks say about single words."""

import gzip
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amortilp.arrays import Flags, Ints, offsets_of
from amortilp.tasks.hashing import Strings, ranges
from amortilp.text.newswire import ABBREVIATIONS, is_legal_form
from amortilp.text.sentence import Sentence

_PENN_TAGS = {
    "ADJ": "JJ JJR JJS",
    "ADP": "IN TO RP",
    "ADV": "RB RBR RBS WRB",
    "CCONJ": "CC",
    "DET": "DT PDT",
    "NOUN": "NN NNS",
    "NUM": "CD",
    "PART": "POS",
    "PRON": "PRP PRP$ PP PP$ WP WP$ WDT EX",
    "PROPN": "NNP NNPS",
    "PUNCT": ", . : `` '' ( ) -LRB- -RRB- HYPH NFP",
    "SYM": "$ # SYM",
    "VERB": "VB VBD VBG VBN VBP VBZ MD",
}
CLASS_OF_TAG = {tag: name for name, tags in _PENN_TAGS.items() for tag in tags.split()}
_CLASS_OF_POS = {**{name: name for name in _PENN_TAGS}, "AUX": "VERB", "SCONJ": "ADP"}

_PLAIN = str.maketrans("’‘“”[]<>", "''\"\"()()")
_DIGIT = re.compile(r"\d")
_REPEATS = re.compile(r"(.)\1+")
_PADDING = 3
_SIZES = (0, 1, 2, 3, 4, 6, 9, 14, 20, 30)
_LEXICONS = Path(__file__).with_name("models") / "words"

Entry = tuple[str, str, str, str]
"""A word's coarse, middle and fine cluster, and its usual case."""

EDGE = "<>"
"""What features say of a place beyond either end of a sentence."""


class Words:
    """The words of many sentences in one row, with padding before and after each sentence.

    Attributes:
        starts: Where each sentence's first word lies.
        places: Where all the words lie.
        coarse: Each word's cluster among 40, whatever its case. `middle` has 240, and `fine` 1,200.
        broad: Its cluster among 60 that tell *Bush* from *bush*. `narrow` has 400.
        cases: How it is mostly written: `x` for LOSS, `Xx` for PARIS and `XX` for NATO.
    """

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
        offsets = offsets_of(self.lengths + _PADDING) + _PADDING
        self.starts, self.size = offsets[:-1], int(offsets[-1])
        self.places, _ = ranges(self.starts, self.starts + self.lengths)
        numbers: dict[str, int] = defaultdict(count(1).__next__)
        written = chain.from_iterable(sentence.words for sentence in sentences)
        self._kinds = self.padded(np.fromiter(map(numbers.__getitem__, written), np.int64))
        self._distinct = list(numbers)
        self.coarse, self.middle, self.fine, self.cases = self._looked_up(_entry, 4)
        self.broad, self.narrow = self._looked_up(_cased_entry, 2)

    def each(self, describe: Callable[[str], str]) -> Strings:
        """What a function says of each word. It is asked once about a word that recurs."""
        return Strings.of([EDGE, *map(describe, self._distinct)])[self._kinds]

    def flags(self, test: Callable[[str], object]) -> Flags:
        return np.array([False, *map(test, self._distinct)], np.bool_)[self._kinds]

    def column(self, values: Iterable[Iterable[str]]) -> Strings:
        """From each sentence's value for each of its words."""
        strings = Strings.of([EDGE, *chain.from_iterable(values)])
        return strings[self.padded(np.arange(1, len(self.places) + 1))]

    def padded(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each word, laid out with zeros for the padding."""
        laid = np.zeros(self.size, values.dtype)
        laid[self.places] = values
        return laid

    def previous(self, flags: Flags) -> Ints:
        """For each place, the last one up to it that is flagged, or else 0, which is padding."""
        return np.maximum.accumulate(np.where(flags, np.arange(self.size), 0))

    def following(self, flags: Flags) -> Ints:
        """For each place, the first one from it on that is flagged, or else the last padding."""
        return self.size - 1 - self.previous(flags[::-1])[::-1]

    def _looked_up(self, entry_of: Callable[[str], Sequence[str]], n: int) -> list[Strings]:
        entries = [[EDGE] * n, *map(entry_of, self._distinct)]
        return [Strings.of([entry[i] for entry in entries])[self._kinds] for i in range(n)]


def word_classes(sentence: Sentence) -> list[str]:
    """A coarse part of speech for each word, from its Penn tag or else its universal one."""
    return [
        CLASS_OF_TAG.get(tag) or _CLASS_OF_POS.get(pos, "X")
        for tag, pos in zip(sentence.tags, sentence.pos, strict=True)
    ]


@lru_cache(maxsize=1 << 16)
def normal(word: str) -> str:
    """In lower case, with plain quotes and brackets, and with 0 for every digit."""
    return _DIGIT.sub("0", word.lower().translate(_PLAIN))


@lru_cache(maxsize=1 << 16)
def spelt_out(word: str) -> str:
    """The normal form, without a wire's shorthand, and the same for Inc, Ltd and their like."""
    return "corp." if is_legal_form(word) else ABBREVIATIONS.get(word.lower()) or normal(word)


@lru_cache(maxsize=1 << 16)
def shape(word: str) -> str:
    """`Xx` for Paris, `XX` for NATO, `X.X.` for U.S. and `0` for 1994."""
    kinds = "".join("X" if c.isupper() else "x" if c.isalpha() else normal(c) for c in word)
    return _REPEATS.sub(lambda run: "XX" if run[1] == "X" else run[1], kinds)


def bucket(sizes: Ints) -> Ints:
    """One number for sizes that are about the same."""
    return np.searchsorted(_SIZES, sizes)


@lru_cache(maxsize=1 << 16)
def _entry(word: str) -> Entry:
    """An unlisted word has its own shape for all four."""
    key, lexicon = spelt_out(word), _lexicon()
    unknown = "?" + shape(word.title() if word.isalpha() and not word.islower() else word)
    return lexicon.get(key) or lexicon.get(key.rstrip(".")) or (unknown,) * 4


@lru_cache(maxsize=1 << 16)
def _cased_entry(word: str) -> tuple[str, str]:
    key = "Corp" if is_legal_form(word) else ABBREVIATIONS.get(word, word.rstrip(".") or word)
    lexicon, unknown = _cased_lexicon(), "?" + shape(key)
    found = lexicon.get(key) or lexicon.get(key.title()) or lexicon.get(key.lower())
    return found or (unknown, unknown)


@cache
def _cased_lexicon() -> dict[str, tuple[str, str]]:
    """A line of the file is a broad cluster, a narrow one, and the words that are in both."""
    lines = (((broad, narrow), words) for broad, narrow, *words in _lines("cased.txt.gz"))
    return {word: clusters for clusters, words in lines for word in words}


def _lines(name: str) -> Iterable[list[str]]:
    return map(str.split, gzip.decompress((_LEXICONS / name).read_bytes()).decode().splitlines())


@cache
def _lexicon() -> dict[str, Entry]:
    """A line of the file is a fine cluster: its coarse and middle ones, then its words."""
    lexicon = {}
    for fine, line in enumerate(_lines("clusters.txt.gz")):
        coarse, middle, *words = line
        small, title, other = ((coarse, middle, str(fine), case) for case in ("x", "Xx", "XX"))
        for word in words:
            lexicon[word.lower()] = small if word.islower() else other if word.isupper() else title
    return lexicon
