"""Verbs with their candidates, and all of those as arrays for their features."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter

import numpy as np

from amortilp.arrays import Flags, Floats, Ints, offsets_of
from amortilp.tasks.hashing import Strings, ranges
from amortilp.tasks.srl.candidates import Candidate, candidates_for, near_children
from amortilp.tasks.srl.tree import Tree
from amortilp.tasks.words import Words, normal, spelt_out
from amortilp.text.sentence import Sentence, Span

RELATIVE_TAGS = ("WDT", "WP", "WP$", "WRB")

_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass", "expl")
_COMPLEMENTS = frozenset(
    [*_SUBJECTS, "dobj", "dative", "attr", "acomp", "oprd", "ccomp", "xcomp", "agent", "prt"]
)
_ODDS = (-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 4)


class Verb:
    """A predicate, with what all its candidates' features share."""

    def __init__(self, index: int, tree: Tree, word: int, legal: Sequence[str] | None) -> None:
        self.sentence_index, self.tree, self.word = index, tree, word
        self.lemma, self.legal_roles = tree.lemmas[word], legal
        self.legal = "any" if legal is None else " ".join(legal)
        children = near_children(tree, word, word)
        deps = [tree.deps[child] for child in children]
        self.frame = " ".join([dep for dep in deps if dep in _COMPLEMENTS][:5])
        self.particle = tree.forms[tree.child(word, "prt")]
        bare_participle = tree.tags[word] == "VBN" and "aux" not in deps
        self.voice = (
            "passive" if "auxpass" in deps else "participle" if bare_participle else "active"
        )
        subject = tree.child(word, *_SUBJECTS)
        relative = tree.tags[subject] in RELATIVE_TAGS
        self.subject = "none" if subject < 0 else "relative" if relative else "own"
        markers = ("aux", "auxpass", "mark")
        self.opening = " ".join([tree.forms[c] for c in children if tree.deps[c] in markers][:3])
        self.above = "none"
        if (head := tree.heads[word]) >= 0:
            others = [tree.deps[c] for c in near_children(tree, head, word) if c != word]
            others = [dep for dep in others if dep in _COMPLEMENTS][:3]
            self.above = " ".join([tree.deps[head], tree.tags[head], *others])
        self.governor = tree.lemmas[tree.heads[word]] if tree.heads[word] >= 0 else ""


class TreeWords(Words):
    """What the features say of each word, for a model of the given format.

    Attributes:
        heads: The place of each word's head, with padding for a root.
        objects: The place of a preposition's object, and of any other word itself.
        latest_markers: The last preposition or conjunction up to each place.
    """

    def __init__(self, sentences: Sequence[Sentence], format: int) -> None:
        super().__init__(sentences)
        spelling = normal if format == 1 else spelt_out
        self.format, self.trees = format, [Tree(sentence, spelling) for sentence in sentences]
        self.forms = self.each(spelling)
        self.tags = self.column(tree.tags[:-1] for tree in self.trees)
        self.classes = self.column(tree.classes[:-1] for tree in self.trees)
        self.lemmas = self.column(tree.lemmas for tree in self.trees)
        self.deps = self.column(tree.deps for tree in self.trees)
        heads = np.fromiter(chain.from_iterable(tree.heads for tree in self.trees), np.int64)
        self.heads = self.padded(np.where(heads < 0, 0, heads + self.starts.repeat(self.lengths)))
        self.objects = np.arange(self.size)
        is_object = self.deps.equal("pobj", "pcomp")
        self.objects[self.heads[is_object]] = np.flatnonzero(is_object)
        self.latest_markers = self.previous(self.deps.equal("prep", "mark"))


@dataclass(frozen=True, eq=False)
class Candidates:
    """The candidates of some verbs, verb after verb. Places are those of `words`.

    Attributes:
        owners: The number of each one's verb.
        odds: The identifier's log-odds that it is an argument; 0 until that has run.
    """

    words: TreeWords
    predicates: Sequence[Verb]
    each: Sequence[Candidate]
    owners: Ints
    odds: Floats

    @classmethod
    def of(
        cls,
        words: TreeWords,
        verbs: Iterable[Iterable[int]],
        legal_roles: Mapping[str, Sequence[str]],
    ) -> "Candidates":
        predicates = [
            Verb(index, tree, word, legal_roles.get(tree.lemmas[word]))
            for index, (tree, own) in enumerate(zip(words.trees, verbs, strict=True))
            for word in own
        ]
        found = [candidates_for(verb.tree, verb.word, words.format) for verb in predicates]
        owners = np.arange(len(found)).repeat(list(map(len, found)))
        each = [candidate for own in found for candidate in own]
        return cls(words, predicates, each, owners, np.zeros(len(each)))

    def keeping(self, kept: Flags, odds: Floats) -> "Candidates":
        each = [self.each[i] for i in np.flatnonzero(kept).tolist()]
        return Candidates(self.words, self.predicates, each, self.owners[kept], odds[kept])

    @cached_property
    def offsets(self) -> Ints:
        """Where each verb's candidates start."""
        return offsets_of(np.bincount(self.owners, minlength=len(self.predicates)))

    @cached_property
    def spans(self) -> list[Span]:
        return [candidate.span for candidate in self.each]

    def of_verb(self, attribute: str) -> Strings:
        return Strings.of(list(map(attrgetter(attribute), self.predicates)))[self.owners]

    @cached_property
    def verbs(self) -> Ints:
        return self._bases + np.array([v.word for v in self.predicates], np.int64)[self.owners]

    @cached_property
    def starts(self) -> Ints:
        return self._places([candidate.span[0] for candidate in self.each])

    @cached_property
    def ends(self) -> Ints:
        return self._places([candidate.span[1] for candidate in self.each])

    @cached_property
    def heads(self) -> Ints:
        return self._places([candidate.head for candidate in self.each])

    @cached_property
    def kinds(self) -> Strings:
        return Strings.of([candidate.kind for candidate in self.each])

    @cached_property
    def paths(self) -> Strings:
        return Strings.of([candidate.path for candidate in self.each])

    @cached_property
    def levels(self) -> Ints:
        """How far up the tree the path goes."""
        return np.array([min(candidate.path.count("<"), 9) for candidate in self.each], np.int64)

    @cached_property
    def last_steps(self) -> Strings:
        return Strings.of([candidate.path.rpartition("<")[2] for candidate in self.each])

    @cached_property
    def contents(self) -> Ints:
        return self._places(self._contents)

    @cached_property
    def noun_suffixes(self) -> Strings:
        pairs = zip(self._heads, self._contents, strict=True)
        return Strings.of([tree.lemmas[content][-3:] for (tree, _), content in pairs])

    @cached_property
    def markers(self) -> Strings:
        return Strings.of([tree.marker(head) for tree, head in self._heads])

    @cached_property
    def last_children(self) -> Strings:
        return Strings.of(
            [" ".join([t.deps[c] for c in t.children[h][-3:]]) for t, h in self._heads]
        )

    @cached_property
    def standings(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each one's odds, its lead over the best that it overlaps, and how many likely candidates
        of its verb lie wholly to its left and to its right."""
        n, start, end = len(self.each), self.starts, self.ends
        other, own = ranges(self.offsets[self.owners], self.offsets[self.owners + 1])
        is_left, is_right = end[other] <= start[own], start[other] >= end[own]
        overlaps, best = ~is_left & ~is_right & (other != own), np.full(n, -np.inf)
        np.maximum.at(best, own[overlaps], self.odds[other[overlaps]])
        likely = ((self.odds > 0) & (self.odds >= best))[other]
        left, right = (np.bincount(own[likely & side], minlength=n) for side in (is_left, is_right))
        lead = np.searchsorted(_ODDS, self.odds - best) + (best == -np.inf)
        return np.searchsorted(_ODDS, self.odds), lead, np.minimum(left, 3), np.minimum(right, 3)

    @cached_property
    def _bases(self) -> Ints:
        return self.words.starts[[verb.sentence_index for verb in self.predicates]][self.owners]

    @cached_property
    def _heads(self) -> list[tuple[Tree, int]]:
        pairs = zip(self.owners.tolist(), self.each, strict=True)
        return [(self.predicates[owner].tree, candidate.head) for owner, candidate in pairs]

    @cached_property
    def _contents(self) -> list[int]:
        return [tree.content_word(head) for tree, head in self._heads]

    def _places(self, words: Sequence[int]) -> Ints:
        return self._bases + np.array(words, np.int64)
