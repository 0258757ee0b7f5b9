"""A sentence's dependency tree, arranged for finding candidates and their features."""

from collections.abc import Callable

from amortilp.tasks.srl.universal import in_spacy_style
from amortilp.tasks.words import CLASS_OF_TAG, EDGE, normal, word_classes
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


class Tree:
    """`forms`, `classes` and `tags` end in a padding item, which index −1 also reaches.

    Attributes:
        children: Of each word, in order.
        extents: The span from the first to the last word of each word's subtree.
    """

    def __init__(self, sentence: Sentence, spelling: Callable[[str], str] = normal) -> None:
        self.length = len(sentence)
        self.forms = [*map(spelling, sentence.words), EDGE]
        self.classes = [*word_classes(sentence), EDGE]
        self.lemmas = [
            spelling(lemma or word)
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
        ] + [EDGE]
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
        for child in self.children[word]:
            if self.deps[child] in deps:
                return child
        return -1

    def content_word(self, head: int) -> int:
        """The object of a preposition, or else the head itself."""
        inner = self.child(head, "pobj", "pcomp") if self.classes[head] == "ADP" else -1
        return head if inner < 0 else inner

    def marker(self, head: int) -> str:
        """The preposition or conjunction that introduces a phrase, or else its kind of head."""
        if self.classes[head] == "ADP":
            return self.forms[head]
        if self.classes[head] == "VERB":
            for child in self.children[head][:3]:
                if self.deps[child] == "mark" or self.tags[child] in ("TO", "WRB"):
                    return self.forms[child]
            return self.tags[head]
        return self.classes[head]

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
