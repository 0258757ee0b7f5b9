"""Restate a Universal Dependencies tree in the style of spaCy's English pipelines.

Models are trained on spaCy's trees, in which a preposition heads its object, a copula heads its
clause, and each conjunct heads the next. In Universal Dependencies content words head all three.
"""

from collections.abc import Sequence

from amortilp.text.sentence import Sentence

_ONLY_SPACY = frozenset(["prep", "pobj", "pcomp", "attr", "acomp"])
_RENAMED = {
    "acl:relcl": "relcl",
    "advcl:relcl": "advcl",
    "aux:pass": "auxpass",
    "cc:preconj": "preconj",
    "compound:prt": "prt",
    "csubj:pass": "csubjpass",
    "det:predet": "predet",
    "discourse": "intj",
    "flat": "compound",
    "iobj": "dative",
    "nmod:poss": "poss",
    "nsubj:pass": "nsubjpass",
    "obj": "dobj",
    "obl": "npadvmod",
    "obl:agent": "agent",
    "root": "ROOT",
    "vocative": "npadvmod",
}
_OF_THE_CLAUSE = frozenset(["nsubj", "csubj", "aux", "neg", "advcl", "parataxis", "punct", "intj"])
_COMPLEMENTS = {"ADJ": "acomp", "ADV": "advmod", "VERB": "ccomp"}


def in_spacy_style(
    sentence: Sentence, forms: Sequence[str], classes: Sequence[str]
) -> tuple[Sequence[int], Sequence[str]]:
    """The heads and labels of the sentence. A tree that is already in that style is kept."""
    if not _ONLY_SPACY.isdisjoint(sentence.deps):
        return sentence.heads, sentence.deps
    deps = list(map(_renamed, sentence.deps, forms, classes))
    tree = _Editable(sentence.heads, deps)
    _raise_copulas(tree, classes)
    _raise_prepositions(tree, classes)
    _chain_conjuncts(tree)
    return tree.heads, tree.deps


class _Editable:
    def __init__(self, heads: Sequence[int], deps: list[str]) -> None:
        self.heads, self.deps = list(heads), deps
        # One more, at index −1, for the roots.
        self.children: list[set[int]] = [set() for _ in range(len(heads) + 1)]
        for word, head in enumerate(heads):
            self.children[head].add(word)

    def labelled(self, dep: str) -> list[int]:
        """The words with this label that have a head."""
        return [word for word, own in enumerate(self.deps) if own == dep and self.heads[word] >= 0]

    def attach(self, word: int, head: int) -> None:
        self.children[self.heads[word]].remove(word)
        self.children[head].add(word)
        self.heads[word] = head

    def raise_above_head(self, word: int, dep: str, dep_of_head: str) -> None:
        head = self.heads[word]
        self.attach(word, self.heads[head])
        self.attach(head, word)
        self.deps[word], self.deps[head] = dep, dep_of_head


def _renamed(dep: str, form: str, word_class: str) -> str:
    if dep == "advmod" and form in ("not", "n't", "never"):
        return "neg"
    if dep == "mark" and form == "to":
        return "aux"
    if dep == "xcomp" and word_class in ("NOUN", "PROPN"):
        return "oprd"
    if dep == "xcomp" and word_class == "ADJ":
        return "acomp"
    plain = dep.partition(":")[0]
    return _RENAMED.get(dep) or _RENAMED.get(plain, plain)


def _raise_copulas(tree: _Editable, classes: Sequence[str]) -> None:
    for copula in tree.labelled("cop"):
        head = tree.heads[copula]
        if head < 0:
            continue
        tree.raise_above_head(copula, tree.deps[head], _COMPLEMENTS.get(classes[head], "attr"))
        for child in list(tree.children[head]):
            dep = tree.deps[child]
            is_clause = dep == "conj" and classes[child] == "VERB"
            is_clause |= dep == "conj" and any(tree.deps[c] == "cop" for c in tree.children[child])
            if child < copula < head or dep in _OF_THE_CLAUSE or is_clause:
                tree.attach(child, copula)


def _raise_prepositions(tree: _Editable, classes: Sequence[str]) -> None:
    for word in tree.labelled("case"):
        head = tree.heads[word]
        if word < head and classes[word] != "PART":
            kept = tree.deps[head] in ("agent", "conj", "ROOT")
            tree.raise_above_head(word, tree.deps[head] if kept else "prep", "pobj")
            for child in [c for c in tree.children[head] if c < word and tree.deps[c] != "case"]:
                tree.attach(child, word)


def _chain_conjuncts(tree: _Editable) -> None:
    last: dict[int, int] = {}
    for word in tree.labelled("conj"):
        first = tree.heads[word]
        previous, last[first] = last.get(first, first), word
        tree.attach(word, previous)
        for child in [c for c in tree.children[word] if c < word and tree.deps[c] == "cc"]:
            tree.attach(child, previous)
