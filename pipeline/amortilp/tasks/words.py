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
_CLUSTERS = Path(__file__).with_name("models") / "words" / "clusters.txt.gz"

Entry = tuple[str, str, str, str]
"""A word's coarse, middle and fine cluster, and its usual case."""

EDGE = "<>"
"""What features say of a place beyond either end of a sentence."""


class Words:
    """The words of many sentences in one row, with padding before and after each sentence.

    Attributes:
        starts: Where each sentence's first word lies.
        places: Where all the words lie.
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

    def clusters(self) -> list[Strings]:
        """Each word's coarse, middle and fine cluster."""
        return [self.each(lambda word, n=n: _entry(word)[n]) for n in range(3)]  # type: ignore[misc]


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


def usual_case(word: str) -> str:
    """How a word is mostly written: `x` for LOSS, `Xx` for PARIS and `XX` for NATO."""
    return _entry(word)[3]


def bucket(sizes: Ints) -> Ints:
    """One number for sizes that are about the same."""
    return np.searchsorted(_SIZES, sizes)


@lru_cache(maxsize=1 << 16)
def _entry(word: str) -> Entry:
    """An unlisted word has its own shape for all four."""
    key, lexicon = spelt_out(word), _lexicon()
    unknown = "?" + shape(word.title() if word.isalpha() and not word.islower() else word)
    return lexicon.get(key) or lexicon.get(key.rstrip(".")) or (unknown,) * 4


@cache
def _lexicon() -> dict[str, Entry]:
    """A line of the file is a fine cluster: its coarse and middle ones, then its words."""
    lexicon = {}
    for fine, line in enumerate(gzip.decompress(_CLUSTERS.read_bytes()).decode().splitlines()):
        coarse, middle, *words = line.split()
        small, title, other = ((coarse, middle, str(fine), case) for case in ("x", "Xx", "XX"))
        for word in words:
            lexicon[word.lower()] = small if word.islower() else other if word.isupper() else title
    return lexicon
