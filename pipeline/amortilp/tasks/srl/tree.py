"""A sentence's dependency tree, arranged for finding candidates and their features."""

from amortilp.tasks.srl.universal import in_spacy_style
from amortilp.tasks.words import CLASS_OF_TAG, normal, word_classes
from amortilp.text.sentence import Sentence, Span

_USUAL_TAGS = {
    "ADJ": "JJ",
    "ADP": "IN",
    "ADV": "RB",
    "CCONJ": "CC",
    "DET": "DT",
    "NOUN": "NN",
    "NUM": "CD",
    "PRON": "PRP",
    "PROPN": "NNP",
    "PUNCT": ",",
}
_TAGS_OF_WORDS = {
    **dict.fromkeys(["can", "could", "may", "might", "must", "should", "will", "would"], "MD"),
    **dict.fromkeys(["who", "whom", "what"], "WP"),
    **dict.fromkeys(["when", "where", "why", "how"], "WRB"),
    "which": "WDT",
}
_EDGE = "<>"


class Tree:
    """`forms`, `classes` and `tags` end in a padding item, which index −1 also reaches.

    Attributes:
        children: Of each word, in order.
        extents: The span from the first to the last word of each word's subtree.
    """

    def __init__(self, sentence: Sentence) -> None:
        self.length = len(sentence)
        self.forms = [*map(normal, sentence.words), _EDGE]
        self.classes = [*word_classes(sentence), _EDGE]
        self.lemmas = [
            normal(lemma or word)
            for lemma, word in zip(sentence.lemmas, sentence.words, strict=True)
        ]
        self.heads, self.deps = in_spacy_style(sentence, self.forms, self.classes)
        self.children: list[list[int]] = [[] for _ in self.heads]
        for word, head in enumerate(self.heads):
            if head >= 0:
                self.children[head].append(word)
        self.tags = [
            tag if tag in CLASS_OF_TAG else self._guess_tag(word)
            for word, tag in enumerate(sentence.tags)
        ] + [_EDGE]
        self.extents = self._extents()

    def verbs(self) -> list[int]:
        """Main verbs and copulas. Auxiliaries have no arguments."""
        return [
            word
            for word, dep in enumerate(self.deps)
            if self.tags[word].startswith("VB") and dep not in ("aux", "auxpass")
        ]

    def child(self, word: int, *deps: str) -> int:
        """The word's first child with one of these labels, or −1."""
        return next((child for child in self.children[word] if self.deps[child] in deps), -1)

    def _extents(self) -> list[Span]:
        top_down = [word for word, head in enumerate(self.heads) if head < 0]
        for word in top_down:
            top_down += self.children[word]
        starts, ends = list(range(self.length)), list(range(1, self.length + 1))
        for word in reversed(top_down):
            if (head := self.heads[word]) >= 0:
                starts[head] = min(starts[head], starts[word])
                ends[head] = max(ends[head], ends[word])
        return list(zip(starts, ends, strict=True))

    def _guess_tag(self, word: int) -> str:
        """A Penn tag for a word that has only a universal one."""
        form, word_class = self.forms[word], self.classes[word]
        tag = _TAGS_OF_WORDS.get(form)
        if tag and (tag != "MD" or self.deps[word] == "aux"):
            return tag
        if word_class != "VERB":
            return _USUAL_TAGS.get(word_class, "X")
        if form == self.lemmas[word]:
            return "VB"
        if form.endswith("ing"):
            return "VBG"
        if self.deps[word] in ("acl", "amod") or self.child(word, "aux", "auxpass") >= 0:
            return "VBN"
        return "VBZ" if form.endswith("s") else "VBD"
