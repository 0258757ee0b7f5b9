"""News gives a company's name once in full, as *Dale Porter Inc*, and later only its start."""

from collections.abc import Sequence

from amortilp.tasks.task import WINDOW
from amortilp.text.newswire import is_legal_form
from amortilp.text.sentence import Sentence, Span


def with_short_names(
    sentences: Sequence[Sentence], mentions: Sequence[Sequence[Span]], *, add: bool
) -> tuple[list[list[Span]], dict[int, int]]:
    """The mentions, and for each short name among them the full name that it stands for.

    Both are given by their number among all the mentions. With `add`, a short name that is in no
    mention and beside no other capitalised word becomes a mention too.
    """
    known: dict[tuple[str, ...], int] = {}
    completed, full_names, count = [], {}, 0
    for sentence, given in zip(sentences, mentions, strict=True):
        if sentence.number % WINDOW == 0:
            known = {}
        spans = sorted([*given, *_missed(sentence, given, known)] if add and known else given)
        for number, (start, end) in enumerate(spans, count):
            name = tuple(sentence.words[start:end])
            if len(name) > 1 and is_legal_form(name[-1]):
                name = name[1:] if name[0].lower() == "the" else name
                known.update((name[:length], number) for length in range(1, len(name)))
            elif name in known:
                full_names[number] = known[name]
        completed.append(spans)
        count += len(spans)
    return completed, full_names


def _missed(
    sentence: Sentence, spans: Sequence[Span], known: dict[tuple[str, ...], int]
) -> list[Span]:
    words = sentence.words
    found = [i for i, word in enumerate(words) if (word,) in known and word[:1].isupper()]
    return [
        (i, i + 1)
        for i in found
        if not any(start <= i < end for start, end in spans)
        and not any(
            word[:1].isupper() for word in [*words[max(i - 1, 1) : i], *words[i + 1 : i + 2]]
        )
    ]
