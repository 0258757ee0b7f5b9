"""What the features of both text tasks say about single words."""

import re
from bisect import bisect_left
from functools import lru_cache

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
_SIZES = (0, 1, 2, 3, 4, 6, 9, 14, 20, 30)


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
def shape(word: str) -> str:
    """`Xx` for Paris, `XX` for NATO, `X.X.` for U.S. and `0` for 1994."""
    kinds = "".join("X" if c.isupper() else "x" if c.isalpha() else normal(c) for c in word)
    return _REPEATS.sub(lambda run: "XX" if run[1] == "X" else run[1], kinds)


def bucket(size: int) -> int:
    """One number for sizes that are about the same."""
    return bisect_left(_SIZES, size)
