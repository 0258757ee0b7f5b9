"""Features of a candidate argument of a verb.

Stored weights are keyed by these names, so changing what one means needs a new model format.
"""

from amortilp.tasks.linear import BIAS, Features
from amortilp.tasks.srl.candidates import Candidate, near_children
from amortilp.tasks.srl.tree import Tree
from amortilp.tasks.words import bucket

_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass", "expl")
_COMPLEMENTS = frozenset(
    [*_SUBJECTS, "dobj", "dative", "attr", "acomp", "oprd", "ccomp", "xcomp", "agent", "prt"]
)
_RELATIVE_TAGS = frozenset(["WDT", "WP", "WP$", "WRB"])
_LONGEST_BAG = 6


class Verb:
    """A predicate, with what all its candidates' features share."""

    def __init__(self, tree: Tree, word: int) -> None:
        self.tree, self.word, self.span = tree, word, (word, word + 1)
        self.lemma, self.tag, self.dep = tree.lemmas[word], tree.tags[word], tree.deps[word]
        children = near_children(tree, word, word)
        deps = [tree.deps[child] for child in children]
        self.frame = " ".join([dep for dep in deps if dep in _COMPLEMENTS][:5])
        self.particle = tree.forms[tree.child(word, "prt")]
        bare_participle = self.tag == "VBN" and "aux" not in deps
        self.voice = (
            "passive" if "auxpass" in deps else "participle" if bare_participle else "active"
        )
        subject = tree.child(word, *_SUBJECTS)
        relative = tree.tags[subject] in _RELATIVE_TAGS
        self.subject = "none" if subject < 0 else "relative" if relative else "own"
        self.governor = tree.lemmas[tree.heads[word]] if tree.heads[word] >= 0 else ""


def span_features(verb: Verb, candidate: Candidate) -> list[str]:
    """What tells an argument from other spans. The identifier uses these."""
    tree, ((start, end), head, kind, path) = verb.tree, candidate
    forms, tags = tree.forms, tree.tags
    before = start < verb.word
    distance = bucket(verb.word - end if before else start - verb.word - 1)
    route, how = f"{path} {kind} {before}", f"{kind} {tree.deps[head]} {before}"
    return [
        BIAS,
        f"how {how}",
        f"route {route}",
        f"route,subject {route} {verb.subject}",
        f"route,tag {route} {tags[head]}",
        f"route,head {route} {forms[head]}",
        f"route,verb {route} {verb.lemma}",
        f"route,governor {route} {verb.governor}",
        f"route,form {route} {verb.tag} {verb.voice}",
        f"how,distance {how} {distance} {verb.subject}",
        f"how,length {how} {bucket(end - start)}",
        f"how,place {how} {verb.dep} {verb.subject} {path.count('<')}",
        f"first {forms[start]} {kind}",
        f"last {forms[end - 1]}",
        f"previous {forms[start - 1]} {kind}",
        f"next {forms[end]} {kind}",
        f"left edge {tags[start - 1]} {tags[start]} {before}",
        f"right edge {tags[end - 1]} {tags[end]} {before}",
        f"verb {verb.lemma} {verb.dep} {before}",
    ]


def role_features(verb: Verb, candidate: Candidate) -> Features:
    """Those, and what tells one role from another."""
    tree, ((start, end), head, kind, path) = verb.tree, candidate
    forms, lemma, dep = tree.forms, verb.lemma, tree.deps[head]
    side = f"{start < verb.word} {verb.voice}"
    content = _content_word(tree, head)
    noun, marker = tree.lemmas[content], _marker(tree, head)
    return [
        *span_features(verb, candidate),
        f"side {side} {tree.classes[head]}",
        f"path,side {path} {side}",
        f"path,frame {path} {verb.frame} {verb.voice}",
        f"dep,side,subject {dep} {side} {verb.subject} {verb.dep}",
        f"relative {tree.tags[head] in _RELATIVE_TAGS or forms[head] == 'that'} {dep} {verb.dep}",
        f"lemma {lemma}",
        f"lemma,side {lemma} {side}",
        f"lemma,side,class {lemma} {side} {tree.classes[head]}",
        f"lemma,dep {lemma} {dep} {verb.voice}",
        f"lemma,dep,frame {lemma} {dep} {verb.frame}",
        f"lemma,dep,particle {lemma} {dep} {verb.particle}",
        f"lemma,marker {lemma} {marker} {start < verb.word}",
        f"lemma,noun {lemma} {noun}",
        f"head {forms[head]}",
        f"head,side {forms[head]} {side}",
        f"noun {noun}",
        f"noun,dep {noun} {dep}",
        f"noun suffix {noun[-3:]} {tree.classes[content]}",
        f"marker {marker} {dep} {start < verb.word}",
        f"marker,noun {marker} {noun}",
        f"marker,tag {marker} {tree.tags[content]}",
        f"marker,frame {marker} {dep} {verb.frame}",
        f"opening {' '.join(forms[start : min(start + 2, end)])}",
        f"tags {' '.join(tree.tags[start : min(start + 3, end)])} {min(end - start, 4)}",
        f"kind {kind}",
        *_boundary_features(verb, candidate, marker),
        *dict.fromkeys(f"word {form}" for form in forms[start : min(start + _LONGEST_BAG, end)]),
    ]


def _boundary_features(verb: Verb, candidate: Candidate, marker: str) -> list[str]:
    """Signs that the parser attached something at the span's edge to the wrong word."""
    tree, ((start, end), head, kind, path) = verb.tree, candidate
    forms, tags, deps, word = tree.forms, tree.tags, tree.deps, verb.word
    last_marker = next(
        (i for i in range(end - 1, max(start, end - 12), -1) if deps[i] in ("prep", "mark")), -1
    )
    inner = " ".join(deps[child] for child in tree.children[head][-3:])
    between = range(end, word) if start < word else range(word + 1, start)
    gap = " ".join(tree.classes[i] for i in between) if len(between) < 5 else "far"
    return [
        f"lemma,next {verb.lemma} {forms[end]} {kind}",
        f"lemma,last marker {verb.lemma} {forms[last_marker]} {kind}",
        f"last marker,last {forms[last_marker]} {forms[end - 1]} {kind}",
        f"head,next {forms[head]} {forms[end]}",
        f"previous,marker {forms[start - 1]} {marker}",
        f"previous class,marker {tree.classes[start - 1]} {marker} {kind}",
        f"beyond {tags[end]} {tags[min(end + 1, tree.length)]} {kind} {start < word}",
        f"inner {deps[head]} {kind} {inner}",
        f"gap {gap} {start < word} {deps[head]}",
        f"verb context {tags[word - 1]} {verb.tag} {tags[word + 1]} {start < word}",
        f"lemma,following {verb.lemma} {tags[word + 1]} {start < word}",
        f"path,previous word {path} {forms[word - 1]}",
        f"steps {path.count('<')} {path.rpartition('<')[2]} {verb.subject} {kind}",
    ]


def _content_word(tree: Tree, head: int) -> int:
    """The object of a preposition, or else the head itself."""
    inner = tree.child(head, "pobj", "pcomp") if tree.classes[head] == "ADP" else -1
    return head if inner < 0 else inner


def _marker(tree: Tree, head: int) -> str:
    """The preposition or conjunction that introduces a phrase, or else its kind of head."""
    if tree.classes[head] == "ADP":
        return tree.forms[head]
    if tree.classes[head] == "VERB":
        for child in tree.children[head][:3]:
            if tree.deps[child] == "mark" or tree.tags[child] in ("TO", "WRB"):
                return tree.forms[child]
        return tree.tags[head]
    return tree.classes[head]
