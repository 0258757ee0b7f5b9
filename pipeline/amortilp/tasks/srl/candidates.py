"""The spans that could be a verb's arguments.

After Xue and Palmer (2004), they are the phrases that hang from the verb or from one of its
ancestors. A few variations on each let the classifiers undo a phrase that the parser misplaced.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from amortilp.tasks.srl.tree import Tree
from amortilp.text.sentence import Span

LEVELS = 6
"""The verb and its ancestors, up to this many words in all, give candidates."""

BREADTH = 24
"""Each gives at most this many of its children on either side of the verb."""

_NEVER_ARGUMENTS = frozenset(["punct", "auxpass", "det", "case"])
_DETACHABLE = frozenset(
    ["prep", "advmod", "npadvmod", "advcl", "acl", "relcl", "conj", "appos", "dep", "parataxis"]
)
_EXTENSIBLE = frozenset(["prep", "dobj", "ccomp", "xcomp", "attr", "advcl", "acomp", "agent"])
_CLOSERS = {'"': '"', "(": ")", "'": "'", "``": "''"}

_Proposal = tuple[Span, int, str, str]
"""The fields of a candidate whose span is still to be trimmed."""


class Candidate(NamedTuple):
    """A span, its head word, how it was found, and the labels on the way from the verb to it."""

    span: Span
    head: int
    kind: str
    path: str


def candidates_for(tree: Tree, verb: int, format: int) -> list[Candidate]:
    """One candidate for each distinct span, in the order of the text. None holds the verb."""
    found: dict[Span, Candidate] = {}
    further = _further(tree, verb) if format > 1 else ()
    for (start, end), head, kind, path in chain(_proposals(tree, verb), further):
        if start <= verb < end:
            start, end = (start, verb) if head < verb else (verb + 1, end)
        span = _trimmed(tree, start, end)
        if span[0] < span[1] and span not in found:
            found[span] = Candidate(span, head, kind, path)
    return sorted(found.values())


def near_children(tree: Tree, word: int, verb: int) -> list[int]:
    children = tree.children[word]
    middle = bisect_left(children, verb)
    return children[max(middle - BREADTH, 0) : middle + BREADTH]


def _proposals(tree: Tree, verb: int) -> Iterator[_Proposal]:
    word, below, path = verb, -1, ""
    for level in range(LEVELS):
        children = [
            child
            for child in near_children(tree, word, verb)
            if child != below and tree.deps[child] not in _NEVER_ARGUMENTS
        ]
        for child in children:
            yield tree.extents[child], child, "phrase", f"{path}>{tree.deps[child]}"
        if below >= 0:
            yield from _around(tree, word, below, path)
        for child in children:
            if level == 0 or tree.deps[child].startswith("nsubj"):
                yield from _variations(tree, child, f"{path}>{tree.deps[child]}")
        if level == 0:
            yield from _joined(tree, verb, children)
            for child in children:
                yield from _split(tree, child)
        word, below, path = tree.heads[word], word, f"{path}<{tree.deps[word]}"
        if word < 0:
            return


def _further(tree: Tree, verb: int) -> Iterator[_Proposal]:
    """What a parser that ends a phrase early, or starts it late, would hide."""
    children = near_children(tree, verb, verb)
    for child in children:
        if child > verb and tree.deps[child] in _EXTENSIBLE:
            path = f">{tree.deps[child]}"
            yield (tree.extents[child][0], tree.length), child, "to the end", path
    subjects = [child for child in children if tree.deps[child] == "nsubj"]
    clause = min(tree.extents[subjects[-1]][0], verb) if subjects else 0
    if tree.forms[clause - 1] in (",", '"') and tree.tags[verb] in ("VBD", "VBZ", "VBP"):
        yield (0, clause), clause - 1, "all before", "|"  # As in *Prices rose, he said.*
    word = verb - 1
    for _ in range(LEVELS):
        if word < 0 or tree.extents[word][1] != verb:
            break
        if tree.deps[word] in ("pobj", "conj", "dobj"):
            yield tree.extents[word], word, "just before", f"|{tree.deps[word]}"
        word = tree.heads[word]


def _around(tree: Tree, ancestor: int, below: int, path: str) -> Iterator[_Proposal]:
    """The ancestor's phrase without the branch that leads to the verb: *the man* who left."""
    (start, end), (gap_start, gap_end) = tree.extents[ancestor], tree.extents[below]
    yield (start, gap_start), ancestor, "before", path
    yield (gap_end, end), ancestor, "after", path
    if tree.classes[ancestor] != "VERB":
        yield (start if ancestor < below else gap_end, ancestor + 1), ancestor, "core", path


def _variations(tree: Tree, head: int, path: str) -> Iterator[_Proposal]:
    """A phrase cut before a modifier on its right edge, and that modifier."""
    start, word = tree.extents[head][0], head
    for _ in range(4):
        later = [c for c in tree.children[word][-3:] if c > word and tree.deps[c] != "punct"]
        if not later:
            return
        word = later[-1]
        if (dep := tree.deps[word]) in _DETACHABLE:
            yield (start, tree.extents[word][0]), head, f"without {dep}", path
            yield tree.extents[word], word, "inner", f"{path}>>{dep}"


def _split(tree: Tree, head: int) -> Iterator[_Proposal]:
    """A phrase cut after its first dependent, and the bare noun of *make a profit*."""
    end, path = tree.extents[head][1], f">{tree.deps[head]}"
    first = min(tree.children[head][:1], default=head)
    if first < head and tree.deps[first] in ("nsubj", "advmod", "npadvmod", "intj"):
        yield tree.extents[first], first, "leading", f"{path}>>{tree.deps[first]}"
        yield (tree.extents[first][1], end), head, f"past {tree.deps[first]}", path
    if tree.deps[head] in ("dobj", "nsubjpass"):
        yield (head, head + 1), head, "bare", path


def _joined(tree: Tree, verb: int, children: list[int]) -> Iterator[_Proposal]:
    """Two neighbouring phrases on one side of the verb as one."""
    for first, second in pairwise(children):
        deps = tree.deps[first], tree.deps[second]
        if not first < verb < second and {"aux", "neg", "cc", "mark"}.isdisjoint(deps):
            span = tree.extents[first][0], tree.extents[second][1]
            yield span, first, f"with {deps[1]}", f">{deps[0]}"


def _trimmed(tree: Tree, start: int, end: int) -> Span:
    """Without punctuation at its edges, except brackets and quotes that have their partners."""
    forms, first, last = tree.forms, start, end
    while first < last and tree.classes[first] == "PUNCT":
        first += 1
    while first < last and _ends_nothing(tree, last - 1, first):
        last -= 1
    if (first, last) != (start, end):
        for opener, closer in _CLOSERS.items():
            opens = start < first and forms[first - 1] == opener
            closes = last < end and forms[last] == closer
            if opens and closes:
                first, last = first - 1, last + 1
            elif (opens or closes) and _unbalanced(forms[first:last], opener, closer):
                first, last = (first, last + 1) if closes else (first - 1, last)
    return first, last


def _ends_nothing(tree: Tree, word: int, first: int) -> bool:
    return tree.classes[word] == "PUNCT" or (tree.classes[word] == "CCONJ" and word > first)


def _unbalanced(forms: list[str], opener: str, closer: str) -> bool:
    if opener == closer:
        return forms.count(opener) % 2 == 1
    return forms.count(opener) != forms.count(closer)
