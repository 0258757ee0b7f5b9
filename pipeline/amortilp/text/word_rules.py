"""spaCy's rules for lemmas and parts of speech, run once for a word and not at each occurrence.

They would take over a third of a pipeline's time, though nearly all look at one word alone.
"""

from collections.abc import Iterable, Sequence
from typing import Any

Analysis = tuple[str, str, str, str]
"""A word's lemma, part of speech, tag and dependency label."""

_Key = tuple[int, int, int]

_RULES = ("attribute_ruler", "lemmatizer")
_MODELS = frozenset(["tok2vec", "transformer", "tagger", "parser", "senter", "sentencizer"])
_KEY = ["ORTH", "TAG", "DEP"]
_KNOWN_FROM_THE_KEY = frozenset([*_KEY, "TEXT", "LOWER", "IS_SPACE"])
_MOST_REMEMBERED = 200_000


class WordRules:
    """Takes over a pipeline's last components, if their results follow from a word's key."""

    def __init__(self, nlp: Any) -> None:
        from spacy.matcher import Matcher

        self._vocab, self._known = nlp.vocab, dict[_Key, Analysis]()
        self.names = _separable(nlp)
        self._rules = [nlp.get_pipe(name) for name in self.names]
        phrases = [each for each in _patterns(self._rules) if len(each) > 1]
        self._phrases, self._first_words = Matcher(nlp.vocab), Matcher(nlp.vocab)
        self._phrases.add("", phrases)
        self._first_words.add("", [each[:1] for each in phrases])
        self._openers = set[_Key]()
        for rule in self._rules:
            _index_lemmas(rule)

    def analyses(self, docs: Sequence[Any]) -> list[list[Analysis]]:
        """What the rules would make of each word of each Doc."""
        if not self._rules:
            return list(map(analyses_of, docs))
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        keys = [list(map(tuple, doc.to_array(_KEY).tolist())) for doc in docs]
        self._learn(list({key for own in keys for key in own}.difference(self._known)))
        return [
            self._run(doc) if self._has_phrase(doc, own) else [self._known[key] for key in own]
            for doc, own in zip(docs, keys, strict=True)
        ]

    def _learn(self, keys: list[Any]) -> None:
        from spacy.tokens import Doc

        strings = self._vocab.strings
        words, tags, deps = ([strings[key[n]] for key in keys] for n in range(3))
        doc = Doc(self._vocab, words, tags=tags)
        for token, dep in zip(doc, deps, strict=True):
            token.dep_ = dep
        self._openers.update(keys[i] for _, i, _ in self._first_words(doc, allow_missing=True))
        if self._has_phrase(doc, keys):  # Two of these words have met by chance.
            self._learn(keys[: len(keys) // 2])
            self._learn(keys[len(keys) // 2 :])
        elif keys:
            self._known.update(zip(keys, self._run(doc), strict=True))

    def _has_phrase(self, doc: Any, keys: list[Any]) -> bool:
        """Whether a rule about several words applies, such as that for *gon na*."""
        return not self._openers.isdisjoint(keys) and bool(self._phrases(doc, allow_missing=True))

    def _run(self, doc: Any) -> list[Analysis]:
        for rule in self._rules:
            doc = rule(doc)
        return analyses_of(doc)


def analyses_of(tokens: Iterable[Any]) -> list[Analysis]:
    return [(token.lemma_, token.pos_, token.tag_, token.dep_) for token in tokens]


def _index_lemmas(rule: Any) -> None:
    """spaCy's lemmatizer searches lists of tens of thousands of lemmas from end to end."""
    if getattr(rule, "mode", None) == "rule" and rule.lookups.has_table("lemma_index"):
        index = rule.lookups.get_table("lemma_index")
        index.update({pos: frozenset(lemmas) for pos, lemmas in index.items()})


def _separable(nlp: Any) -> list[str]:
    factories = [nlp.get_pipe_meta(name).factory for name in nlp.pipe_names]
    n_models = sum(factory in _MODELS for factory in factories)
    names = nlp.pipe_names[n_models:]
    if not set(factories[n_models:]).issubset(_RULES):
        return []
    read = {key for each in _patterns(map(nlp.get_pipe, names)) for word in each for key in word}
    return names if _KNOWN_FROM_THE_KEY.issuperset(read) else []


def _patterns(rules: Iterable[Any]) -> list[list[dict[str, Any]]]:
    entries = (entry for rule in rules for entry in getattr(rule, "patterns", ()))
    return [pattern for entry in entries for pattern in entry["patterns"]]
