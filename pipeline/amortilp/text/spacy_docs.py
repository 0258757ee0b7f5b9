"""The sentences of a spaCy Doc that its owner has parsed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from amortilp.text.passage import Passage
from amortilp.text.sentence import Sentence


def doc_passages(whole: Passage, doc: Any, syntax: bool) -> Iterator[Passage]:
    """A passage for each sentence; or the whole, to be parsed, if the Doc lacks what is needed."""
    has = doc.has_annotation
    if not (has("DEP" if syntax else "SENT_START") and (has("TAG") or has("POS"))):
        yield whole
        return
    sentences = [words for span in doc.sents if (words := [t for t in span if not t.is_space])]
    for number, tokens in enumerate(sentences):
        first, places = tokens[0].idx, {token.i: place for place, token in enumerate(tokens)}
        sentence = Sentence(
            text=whole.text[first : tokens[-1].idx + len(tokens[-1])],
            words=[token.text for token in tokens],
            starts=[token.idx - first for token in tokens],
            ends=[token.idx + len(token) - first for token in tokens],
            lemmas=[token.lemma_ for token in tokens],
            pos=[token.pos_ for token in tokens],
            tags=[token.tag_ for token in tokens],
            # spaCy can hang a word from white space, which is no word here.
            heads=[next((places[a.i] for a in t.ancestors if a.i in places), -1) for t in tokens],
            deps=[token.dep_ for token in tokens],
        )
        yield replace(
            whole, text=sentence.text, offset=first, continues=number > 0, sentence=sentence
        )
    if not sentences:
        yield whole
