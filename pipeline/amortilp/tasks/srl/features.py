"""Features of the candidate arguments of verbs.

Stored weights are keyed by these names. A feature may be added, but one that changes its meaning
needs a new model format.
"""

import numpy as np

from amortilp.arrays import offsets_of
from amortilp.tasks.hashing import Features, joined, ranges
from amortilp.tasks.srl.predicates import RELATIVE_TAGS, Candidates
from amortilp.tasks.words import EDGE, bucket

_LONGEST_BAG = 6


def span_features(spans: Candidates) -> Features:
    """What tells an argument from other spans. The identifier uses these."""
    words, start, end, head, verb = spans.words, spans.starts, spans.ends, spans.heads, spans.verbs
    forms, tags, kind, before = words.forms, words.tags, spans.kinds, start < verb
    lemma, verb_dep, subject = words.lemmas[verb], words.deps[verb], spans.of_verb("subject")
    distance = bucket(np.where(before, verb - end, start - verb - 1))
    route, how = joined(spans.paths, kind, before), joined(kind, words.deps[head], before)
    features = Features(len(start))
    add = features.add
    add("how", how)
    add("route", route)
    add("route,subject", route, subject)
    add("route,tag", route, tags[head])
    add("route,head", route, forms[head])
    add("route,verb", route, lemma)
    add("route,governor", route, spans.of_verb("governor"))
    add("route,form", route, tags[verb], spans.of_verb("voice"))
    add("how,distance", how, distance, subject)
    add("how,length", how, bucket(end - start))
    add("how,place", how, verb_dep, subject, spans.levels)
    add("first", forms[start], kind)
    add("last", forms[end - 1])
    add("previous", forms[start - 1], kind)
    add("next", forms[end], kind)
    add("left edge", tags[start - 1], tags[start], before)
    add("right edge", tags[end - 1], tags[end], before)
    add("verb", lemma, verb_dep, before)
    return features


def role_features(spans: Candidates) -> Features:
    """Those, and what tells one role from another."""
    words, start, end, head, verb = spans.words, spans.starts, spans.ends, spans.heads, spans.verbs
    forms, tags, classes, before = words.forms, words.tags, words.classes, start < verb
    lemma, dep, path, marker = words.lemmas[verb], words.deps[head], spans.paths, spans.markers
    voice, frame = spans.of_verb("voice"), spans.of_verb("frame")
    side, content, noun = joined(before, voice), spans.contents, words.lemmas[spans.contents]
    features = span_features(spans)
    add = features.add
    add("side", side, classes[head])
    add("path,side", path, side)
    add("path,frame", path, frame, voice)
    add("dep,side,subject", dep, side, spans.of_verb("subject"), words.deps[verb])
    relative = tags[head].equal(*RELATIVE_TAGS) | forms[head].equal("that")
    add("relative", relative, dep, words.deps[verb])
    add("lemma", lemma)
    add("lemma,side", lemma, side)
    add("lemma,side,class", lemma, side, classes[head])
    add("lemma,dep", lemma, dep, voice)
    add("lemma,dep,frame", lemma, dep, frame)
    add("lemma,dep,particle", lemma, dep, spans.of_verb("particle"))
    add("lemma,marker", lemma, marker, before)
    add("lemma,noun", lemma, noun)
    add("head", forms[head])
    add("head,side", forms[head], side)
    add("noun", noun)
    add("noun,dep", noun, dep)
    add("noun suffix", spans.noun_suffixes, classes[content])
    add("marker", marker, dep, before)
    add("marker,noun", marker, noun)
    add("marker,tag", marker, tags[content])
    add("marker,frame", marker, dep, frame)
    add("opening", forms.runs(start, np.minimum(start + 2, end)))
    add("tags", tags.runs(start, np.minimum(start + 3, end)), np.minimum(end - start, 4))
    add("kind", spans.kinds)
    inside, owners = ranges(start, np.minimum(start + _LONGEST_BAG, end))
    add("word", forms[inside], owners=owners, once=True)
    _add_boundaries(features, spans)
    _add_likenesses(features, spans)
    _add_attachments(features, spans)
    _add_control(features, spans)
    _add_shape(features, spans)
    _add_rivals(features, spans)
    return features


def _add_boundaries(features: Features, spans: Candidates) -> None:
    """Signs that the parser attached something at the span's edge to the wrong word."""
    words, start, end, head, verb = spans.words, spans.starts, spans.ends, spans.heads, spans.verbs
    forms, tags, deps, before = words.forms, words.tags, words.deps, start < verb
    lemma, kind, marker, add = words.lemmas[verb], spans.kinds, spans.markers, features.add
    latest = words.latest_markers[end - 1]
    last_marker = forms[np.where(latest > np.maximum(start, end - 12), latest, 0)]
    left, right = np.where(before, end, verb + 1), np.where(before, verb, start)
    gap = words.classes.runs(left, np.minimum(right, left + 5)).unless(right - left >= 5, "far")
    add("lemma,next", lemma, forms[end], kind)
    add("lemma,last marker", lemma, last_marker, kind)
    add("last marker,last", last_marker, forms[end - 1], kind)
    add("head,next", forms[head], forms[end])
    add("previous,marker", forms[start - 1], marker)
    add("previous class,marker", words.classes[start - 1], marker, kind)
    add("beyond", tags[end], tags[end + 1], kind, before)
    add("inner", deps[head], kind, spans.last_children)
    add("gap", gap, before, deps[head])
    add("verb context", tags[verb - 1], tags[verb], tags[verb + 1], before)
    add("lemma,following", lemma, tags[verb + 1], before)
    add("path,previous word", spans.paths, forms[verb - 1])
    add("steps", spans.levels, spans.last_steps, spans.of_verb("subject"), kind)


def _add_likenesses(features: Features, spans: Candidates) -> None:
    """What a rare word shares with common ones: its cluster, and the roles that a verb allows."""
    words, head, verb, content = spans.words, spans.heads, spans.verbs, spans.contents
    marker, add, before = spans.markers, features.add, spans.starts < spans.verbs
    slot = joined(words.deps[head], before, spans.of_verb("voice"))
    legal, lemma = spans.of_verb("legal"), words.lemmas[verb]
    add("legal,slot", legal, slot)
    add("legal,slot,frame", legal, slot, spans.of_verb("frame"))
    add("legal,marker", legal, marker, before)
    for name, k in (("middle", words.middle), ("fine", words.fine), ("narrow", words.narrow)):
        add(name, "noun", k[content])
        add(name, "noun,marker", k[content], marker)
        add(name, "verb,slot", k[verb], slot)
        add(name, "verb,marker", k[verb], marker, before)
    add("middle noun,slot", words.middle[content], slot)
    add("coarse noun,lemma", words.coarse[content], lemma, marker, before)
    add("coarse noun,verb", words.coarse[content], words.coarse[verb], marker, before)
    add("broad noun,verb", words.broad[content], words.broad[verb], marker, before)
    add("middle last", words.middle[spans.ends - 1], marker)


def _add_attachments(features: Features, spans: Candidates) -> None:
    """Whether the phrases at the span's edges go better with the verb or with their own heads."""
    words, start, end, verb = spans.words, spans.starts, spans.ends, spans.verbs
    forms, k, add, before = words.forms, words.middle, features.add, start < verb
    latest = words.latest_markers[end - 1]
    inside = np.where(latest > start, latest, 0)
    beyond = end + words.classes[end].equal("PUNCT")
    for name, at in (("inside", inside), ("beyond", beyond), ("own", spans.heads)):
        governor, noun = words.heads[at], words.objects[at]
        place = np.where(
            governor == verb, 0, np.where((start <= governor) & (governor < end), 1, 2)
        )
        how = joined(name, before, place, governor == spans.heads)
        add("attached", how, words.deps[at], words.tags[governor], spans.kinds)
        add("attached word", how, forms[at], words.classes[governor])
        add("attached governor", how, forms[at], words.lemmas[governor])
        add("attached governor cluster", how, forms[at], k[governor])
        add("attached verb", how, forms[at], words.lemmas[verb])
        add("attached verb cluster", how, forms[at], k[verb])
        add("attached likeness", how, forms[at], words.broad[governor], words.broad[noun])
        add("attached noun", how, forms[at], words.lemmas[noun])
        add("attached noun cluster", how, forms[at], k[noun])


def _add_control(features: Features, spans: Candidates) -> None:
    """Whether a verb with no subject of its own shares that of a verb above it."""
    words, add, verb = spans.words, features.add, spans.verbs
    route = joined(spans.paths, spans.kinds, spans.starts < verb)
    subject = spans.of_verb("subject")
    add("route,above", route, spans.of_verb("above"), subject)
    add("route,opening", route, spans.of_verb("opening"), subject)
    add("route,tags", route, words.tags[verb], words.tags[words.heads[verb]], subject)
    add("route,governor cluster", route, words.middle[words.heads[verb]])
    add("route,subject,distance", route, subject, bucket(abs(spans.heads - verb)))
    add("route,frame", route, spans.of_verb("frame"), words.tags[verb])


def _add_shape(features: Features, spans: Candidates) -> None:
    """Signs that the span, or the way to it, crosses the edge of a clause."""
    words, start, end, verb = spans.words, spans.starts, spans.ends, spans.verbs
    add, before, dep = features.add, start < verb, words.deps[spans.heads]
    left, right = np.where(before, end, verb + 1), np.where(before, verb, start)
    counted = {
        "commas": words.forms.equal(",", ";", "-", "--", ":", "..."),
        "finite": words.tags.equal("VBD", "VBZ", "VBP", "MD"),
        "subjects": words.deps.equal("nsubj", "nsubjpass"),
        "cc": words.deps.equal("cc"),
    }
    for name, flags in counted.items():
        totals = offsets_of(flags)
        add(name, "inside", np.minimum(totals[end] - totals[start], 3), dep, before, spans.kinds)
        add(
            name,
            "between",
            np.minimum(totals[right] - totals[left], 3),
            dep,
            before,
            np.minimum(spans.levels, 2),
        )
    add("edges", words.forms[start - 1], words.forms[end], dep, before)
    add("last two", words.tags[end - 2], words.tags[end - 1], words.tags[end], before)
    add("last word, next", words.forms[end - 1], words.forms[end])
    add("next two", words.forms[end], words.forms[end + 1], before)
    add("edge deps", words.deps[end - 1], words.deps[end], words.deps[end + 1], spans.kinds, before)
    add("left deps", words.deps[start - 1], words.deps[start], spans.kinds, before)
    add("verb,next", words.lemmas[verb], words.forms[verb + 1], dep, start == verb + 1)
    opens = words.forms[start - 1].equal(EDGE, '"')
    add("opens,verb", opens, words.forms[end], words.lemmas[verb], words.tags[verb + 1], before)
    add("verb form", words.forms[verb], dep, before)


def _add_rivals(features: Features, spans: Candidates) -> None:
    """How the identifier rated the span, alone and beside the verb's other candidates."""
    words, add, before = spans.words, features.add, spans.starts < spans.verbs
    odds, lead, left, right = spans.standings
    dep, kind = words.deps[spans.heads], spans.kinds
    add("odds", odds)
    add("lead", lead)
    add("lead,kind", lead, kind, dep)
    add("rank", left, right, before, dep, spans.of_verb("voice"))
    add("rank,lemma", left, right, before, words.lemmas[spans.verbs])
