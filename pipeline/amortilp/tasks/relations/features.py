"""Features of words, mentions and pairs. They need words and tags, and no parse.

Stored weights are keyed by these names, so changing what one means needs a new model format.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from amortilp.tasks.linear import BIAS, Features
from amortilp.tasks.words import bucket, normal, shape, word_classes
from amortilp.text.sentence import Sentence, Span

_EDGE = ["<>"] * 3
_LONGEST_GAP = 30
_LONGEST_PATTERN = 6


class Words:
    """A sentence's words. Each list ends in padding, which negative indices also reach."""

    def __init__(self, sentence: Sentence) -> None:
        self.length = len(sentence)
        self.forms = [*map(normal, sentence.words), *_EDGE]
        self.shapes = [*map(shape, sentence.words), *_EDGE]
        self.classes = [*word_classes(sentence), *_EDGE]
        if sentence.text.isupper():
            # In a headline every word looks like a name, to a part-of-speech tagger too.
            for i, word in enumerate(sentence.words):
                if word.isupper():
                    self.shapes[i] = self.classes[i] = "headline"


def word_features(words: Words) -> Iterator[Features]:
    w, s, c = words.forms, words.shapes, words.classes
    for i in range(words.length):
        word = w[i]
        yield [
            BIAS,
            f"w {word}",
            f"w,s {word} {s[i]}",
            f"w-1 {w[i - 1]}",
            f"w+1 {w[i + 1]}",
            f"w-2 {w[i - 2]}",
            f"w+2 {w[i + 2]}",
            f"w-1,w {w[i - 1]} {word}",
            f"w,w+1 {word} {w[i + 1]}",
            f"w-1,s {w[i - 1]} {s[i]}",
            f"s,w+1 {s[i]} {w[i + 1]}",
            f"w-2,s {w[i - 2]} {s[i - 1]} {s[i]}",
            f"s,w+2 {s[i]} {s[i + 1]} {w[i + 2]}",
            f"prefix {word[:3]}",
            f"suffix2 {word[-2:]} {s[i]}",
            f"suffix3 {word[-3:]}",
            f"suffix4 {word[-4:]}",
            f"s,c {s[i]} {c[i]}",
            f"s-1,s {s[i - 1]} {s[i]}",
            f"s,s+1 {s[i]} {s[i + 1]}",
            f"sss {s[i - 1]} {s[i]} {s[i + 1]}",
            f"c-1,c {c[i - 1]} {c[i]}",
            f"c,c+1 {c[i]} {c[i + 1]}",
            f"ccc {c[i - 1]} {c[i]} {c[i + 1]}",
        ]


def entity_features(words: Words, mention: Span) -> Features:
    start, end = mention
    w, s, c = words.forms, words.shapes, words.classes
    first, last = w[start], w[end - 1]
    return [
        BIAS,
        f"name {' '.join(w[start:end])}",
        f"shape {' '.join(s[start:end])}",
        f"classes {' '.join(c[start:end])}",
        f"length {bucket(end - start)}",
        f"first {first}",
        f"last {last}",
        f"before {w[start - 1]}",
        f"after {w[end]}",
        f"before2 {w[start - 2]}",
        f"after2 {w[end + 1]}",
        f"two before {w[start - 2]} {w[start - 1]}",
        f"two after {w[end]} {w[end + 1]}",
        f"around {w[start - 1]} {w[end]}",
        f"class before {c[start - 1]} {s[start - 1]}",
        f"class after {c[end]} {s[end]}",
        f"classes around {c[start - 1]} {c[end]}",
        *(f"prefix {first[:n]}" for n in (2, 3, 4)),
        *(f"suffix {last[-n:]}" for n in (1, 2, 3, 4)),
        *(f"word {word}" for word in w[start:end]),
        *(f"ending {word[-3:]}" for word in w[start : end - 1]),
    ]


def pair_features(words: Words, mentions: Sequence[Span], i: int, j: int) -> Features:
    (start, left), (right, end) = mentions[i], mentions[j]
    w, s, c = words.forms, words.shapes, words.classes
    apart = min(j - i, 4)
    features = [
        BIAS,
        f"apart {apart}",
        f"gap {bucket(right - left)} {apart}",
        f"mentions {bucket(len(mentions))} {min(i, 2)} {min(len(mentions) - 1 - j, 2)}",
        f"same {w[left - 1] == w[end - 1]}",
        f"shapes {s[left - 1]} {min(left - start, 3)} {s[end - 1]} {min(end - right, 3)}",
        f"classes {c[left - 1]} {c[end - 1]} {apart}",
        f"lasts {w[left - 1]} {w[end - 1]}",
        f"inner {w[left]} {w[right - 1]}",
        f"outer {w[start - 1]} {w[end]}",
        f"befores {w[start - 1]} {w[right - 1]}",
        f"afters {w[left]} {w[end]}",
        *_end_features(words, mentions[i], "1", apart),
        *_end_features(words, mentions[j], "2", apart),
    ]
    if right - left <= _LONGEST_GAP:
        features += _gap_features(words, mentions[i : j + 1])
    return features


def _end_features(words: Words, mention: Span, side: str, apart: int) -> list[str]:
    start, end = mention
    w, c = words.forms, words.classes
    return [
        f"{side} last {w[end - 1]}",
        f"{side} suffix {w[end - 1][-3:]}",
        f"{side} shape {' '.join(words.shapes[start:end])}",
        f"{side} before {w[start - 1]}",
        f"{side} after {w[end]}",
        f"{side} before, apart {w[start - 1]} {apart}",
        f"{side} after, apart {w[end]} {apart}",
        f"{side} two before {w[start - 2]} {w[start - 1]}",
        f"{side} two after {w[end]} {w[end + 1]}",
        f"{side} classes before {c[start - 2]} {c[start - 1]}",
        f"{side} classes after {c[end]} {c[end + 1]}",
        *(f"{side} word {word}" for word in w[start:end]),
        *(f"{side} left {w[start - n][:5]}" for n in (1, 2, 3)),
        *(f"{side} right {w[end + n][:5]}" for n in (0, 1, 2)),
    ]


def _gap_features(words: Words, mentions: Sequence[Span]) -> list[str]:
    """What lies between the first mention and the last, with `@` for each other mention."""
    forms: list[str] = []
    classes: list[str] = []
    for (_, left), (right, _) in pairwise(mentions):
        forms += [*words.forms[left:right], "@"]
        classes += [*words.classes[left:right], "@"]
    del forms[-1], classes[-1]
    skeleton = [
        form if kind in ("ADP", "PUNCT", "CCONJ", "PART") else kind
        for form, kind in zip(forms, classes, strict=True)
        if kind not in ("ADJ", "ADV", "DET", "NOUN", "NUM", "PROPN")
    ]
    near = len(mentions) == 2
    features = [
        f"verbs {min(classes.count('VERB'), 3)} commas {min(forms.count(','), 3)}",
        f"skeleton starts {' '.join(skeleton[:2])}",
        f"skeleton ends {' '.join(skeleton[-2:])}",
        *dict.fromkeys(f"between {form[:4]}" for form in forms),
        *dict.fromkeys(f"between, near {form} {near}" for form in forms),
        *dict.fromkeys(f"bigram {a} {b}" for a, b in pairwise(forms)),
    ]
    if len(forms) <= _LONGEST_PATTERN:
        features += [f"words {' '.join(forms)}", f"gap classes {' '.join(classes)}"]
        features += [f"close {form[:4]}" for form in forms]
    if len(skeleton) <= _LONGEST_PATTERN:
        features.append(f"skeleton {' '.join(skeleton)}")
    return features
