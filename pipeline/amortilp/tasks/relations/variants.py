"""Labelled sentences rewritten to show what news has and a small corpus lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from amortilp.tasks.relations.corp import Labelled
from amortilp.text.newswire import is_legal_form
from amortilp.text.sentence import Sentence

Tagged = list[tuple[str, str]]
"""Words and their tags."""


def with_variants(data: Sequence[Labelled], seed: int) -> list[Labelled]:
    """The sentences, and some again with a company renamed, with a list, or in capitals."""
    random = Random(seed)
    varied = [*data, *_with_companies(data, random), *_with_lists(data, random)]
    return [*varied, *map(_in_capitals, varied[::4])]


def _with_companies(data: Sequence[Labelled], random: Random) -> Iterator[Labelled]:
    """Any name can start a company's, as in *Dale Porter Inc*.

    A company's type is the one that the data mostly gives to names with such an ending.
    """
    names = list(_names(data))
    kinds = [kind for kind, name in names if len(name) > 1 and is_legal_form(name[-1][0])]
    if not kinds:
        return
    company = max(sorted(set(kinds)), key=kinds.count)
    stems = [name for _, name in names if all(w.isalpha() and w.istitle() for w, _ in name)]
    for item in data if stems else ():
        own = [number for number, kind in enumerate(item.types) if kind == company]
        if own and random.random() < 0.6:
            stem = random.choice(stems)
            if random.random() < 0.4:
                stem = stem[:1] + random.choice([[], [("&", "CC")], [("-", "HYPH")]] + [[]] * 6)
                stem = stem + random.choice(stems)[-2:]
            yield _replaced(item, random.choice(own), [[*stem, ("Inc", "NNP")]], [])


def _with_lists(data: Sequence[Labelled], random: Random) -> Iterator[Labelled]:
    """The names in *Kuwait, Qatar, Oman* are not related, though those in *Akron, Ohio* are."""
    short: dict[str, list[Tagged]] = {}
    for kind, name in _names(data):
        if len(name) <= 2 and all(word[0].isupper() for word, _ in name):
            short.setdefault(kind, []).append(name)
    for item in data:
        if item.mentions and not item.relations and random.random() < 0.15:
            number = random.randrange(len(item.mentions))
            if pool := short.get(item.types[number]):
                names = random.choices(pool, k=random.randint(3, 5))
                last = random.choice([(",", ","), ("and", "CC"), ("and", "CC")])
                yield _replaced(item, number, names, [(",", ",")] * (len(names) - 2) + [last])


def _in_capitals(item: Labelled) -> Labelled:
    words = [word.upper() for word in item.sentence.words]
    return replace(item, sentence=Sentence.from_words(words, tags=item.sentence.tags))


def _names(data: Sequence[Labelled]) -> Iterator[tuple[str, Tagged]]:
    for item in data:
        tagged = _tagged(item)
        for (start, end), kind in zip(item.mentions, item.types, strict=True):
            yield kind, tagged[start:end]


def _tagged(item: Labelled) -> Tagged:
    return list(zip(item.sentence.words, item.sentence.tags, strict=True))


def _replaced(item: Labelled, number: int, names: Sequence[Tagged], joints: Tagged) -> Labelled:
    """With these names in place of one mention. With several, the sentence has no relations."""
    (start, end), old = item.mentions[number], _tagged(item)
    new, spans = old[:start], []
    for position, name in enumerate(names):
        spans.append((len(new), len(new) + len(name)))
        new += name + joints[position : position + 1]
    later = [(a + len(new) - end, b + len(new) - end) for a, b in item.mentions[number + 1 :]]
    new += old[end:]
    return Labelled(
        Sentence.from_words([word for word, _ in new], tags=[tag for _, tag in new]),
        item.mentions[:number] + spans + later,
        item.types[:number] + [item.types[number]] * len(names) + item.types[number + 1 :],
        item.relations,
    )
