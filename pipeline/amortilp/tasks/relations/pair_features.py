"""Features of pairs of mentions. As in `features.py`, stored weights are keyed by these names."""

import numpy as np

from amortilp.arrays import Flags, Ints, offsets_of
from amortilp.tasks.hashing import Features, Strings, joined, ranges
from amortilp.tasks.relations.features import letters
from amortilp.tasks.relations.names import Mentions
from amortilp.tasks.words import EDGE, bucket

_LONGEST_GAP = 30
_LONGEST_PATTERN = 6
_CONTEXT = 12
_KEPT_AS_WORDS = ("ADP", "PUNCT", "CCONJ", "PART")
_NOT_OF_THE_SKELETON = ("ADJ", "ADV", "DET", "NOUN", "NUM", "PROPN")


def pair_features(mentions: Mentions, types: Strings | None = None) -> Features:
    """`types` are the mentions' likeliest ones. The structured learners do without them."""
    words, i, j = mentions.words, mentions.firsts, mentions.seconds
    start, left = mentions.starts[i], mentions.ends[i]
    right, end = mentions.starts[j], mentions.ends[j]
    w, s, c = words.forms, words.shapes, words.classes
    apart, before, after = np.minimum(j - i, 4), mentions.before, mentions.after
    features = Features(len(i))
    add = features.add
    add("apart", apart)
    add("gap", bucket(right - left), apart)
    outside = np.minimum(before[i], 2), np.minimum(after[j], 2)
    add("mentions", bucket(before[i] + after[i] + 1), *outside)
    add("same", w.hashes[left - 1] == w.hashes[end - 1])
    add("shapes", s[left - 1], np.minimum(left - start, 3), s[end - 1], np.minimum(end - right, 3))
    add("classes", c[left - 1], c[end - 1], apart)
    add("lasts", w[left - 1], w[end - 1])
    add("inner", w[left], w[right - 1])
    add("outer", w[start - 1], w[end])
    add("befores", w[start - 1], w[right - 1])
    add("afters", w[left], w[end])
    _add_ends(features, mentions, apart)
    gaps = _Gaps(mentions)
    _add_gaps(features, gaps)
    if types is not None:
        _add_typed(features, mentions, gaps, types)
        _add_surroundings(features, mentions, types)
    return features


def _add_ends(features: Features, mentions: Mentions, apart: Ints) -> None:
    words, add = mentions.words, features.add
    w, c = words.forms, words.classes
    suffixes, stems = letters(words, slice(-3, None)), letters(words, slice(5))
    for side, which in (("1", mentions.firsts), ("2", mentions.seconds)):
        start, end = mentions.starts[which], mentions.ends[which]
        add(side, "last", w[end - 1])
        add(side, "suffix", suffixes[end - 1])
        add(side, "shape", words.shapes.runs(start, end))
        add(side, "before", w[start - 1])
        add(side, "after", w[end])
        add(side, "before, apart", w[start - 1], apart)
        add(side, "after, apart", w[end], apart)
        add(side, "two before", w[start - 2], w[start - 1])
        add(side, "two after", w[end], w[end + 1])
        add(side, "classes before", c[start - 2], c[start - 1])
        add(side, "classes after", c[end], c[end + 1])
        inside, owners = ranges(start, end)
        add(side, "word", w[inside], owners=owners)
        for n in range(3):
            add(side, "left", stems[start - 1 - n])
            add(side, "right", stems[end + n])


class _Gaps:
    """What lies between the mentions of each pair that is near enough, with `@` for any other.

    Attributes:
        pairs: Those pairs.
        starts: Where the gap of each lies in `forms` and `classes`, with `ends`.
        skeleton: Only the marks, prepositions, verbs and the like, from `firsts` to `lasts`.
    """

    def __init__(self, mentions: Mentions) -> None:
        words = mentions.words
        is_mention, kept = np.zeros(words.size, np.bool_), np.ones(words.size, np.bool_)
        is_mention[mentions.starts] = True
        kept[ranges(mentions.starts + 1, mentions.ends)[0]] = False
        self.forms, self.classes, self.stems, self.clusters = (
            column.unless(is_mention, "@")[kept]
            for column in (words.forms, words.classes, letters(words, slice(4)), words.middle)
        )
        self.is_mention = is_mention[kept]
        left, right = mentions.ends[mentions.firsts], mentions.starts[mentions.seconds]
        self.pairs = np.flatnonzero(right - left <= _LONGEST_GAP)
        self.adjacent = (mentions.seconds - mentions.firsts == 1)[self.pairs]
        self.starts, self.ends = offsets_of(kept)[[left[self.pairs], right[self.pairs]]]
        bones = ~self.classes.equal(*_NOT_OF_THE_SKELETON)
        self.skeleton = self.classes.unless(self.classes.equal(*_KEPT_AS_WORDS), self.forms)[bones]
        self.firsts, self.lasts = offsets_of(bones)[[self.starts, self.ends]]

    def count(self, flags: Flags, most: int) -> Ints:
        totals = offsets_of(flags)
        return np.minimum(totals[self.ends] - totals[self.starts], most)


def _add_gaps(features: Features, gaps: _Gaps) -> None:
    add, pairs, forms = features.add, gaps.pairs, gaps.forms
    start, end, first, last = gaps.starts, gaps.ends, gaps.firsts, gaps.lasts
    verbs, commas = gaps.count(gaps.classes.equal("VERB"), 3), gaps.count(forms.equal(","), 3)
    add("verbs", verbs, "commas", commas, owners=pairs)
    add("skeleton starts", gaps.skeleton.runs(first, np.minimum(first + 2, last)), owners=pairs)
    add("skeleton ends", gaps.skeleton.runs(np.maximum(last - 2, first), last), owners=pairs)
    at, of = ranges(start, end)
    add("between", gaps.stems[at], owners=pairs[of], once=True)
    add("between, near", forms[at], gaps.adjacent[of], owners=pairs[of], once=True)
    at, of = ranges(start, end - 1)
    add("bigram", forms[at], forms[at + 1], owners=pairs[of], once=True)
    short = end - start <= _LONGEST_PATTERN
    add("words", forms.runs(start, end)[short], owners=pairs[short])
    add("gap classes", gaps.classes.runs(start, end)[short], owners=pairs[short])
    at, of = ranges(start[short], end[short])
    add("close", gaps.stems[at], owners=pairs[short][of])
    short = last - first <= _LONGEST_PATTERN
    add("skeleton", gaps.skeleton.runs(first, last)[short], owners=pairs[short])


def _add_typed(features: Features, mentions: Mentions, gaps: _Gaps, types: Strings) -> None:
    """The same words mean one thing between a person and a place, and another between places."""
    add, words, i, j = features.add, mentions.words, mentions.firsts, mentions.seconds
    start, left = mentions.starts[i], mentions.ends[i]
    right, end = mentions.starts[j], mentions.ends[j]
    w, k, both = words.forms, words.middle, joined(types[i], types[j])
    size, apart = bucket(right - left), np.minimum(j - i, 4)
    add("types", both)
    add("types, gap", both, size, apart)
    add("types, headline", both, words.in_headline[start], size)
    add("types between", both, types.runs(i + 1, np.minimum(j, i + 4)))
    previous = types[i - 1].unless(mentions.before[i] == 0, "none")
    following = types[np.minimum(j + 1, len(mentions.starts) - 1)]
    add("types, previous", both, previous, apart)
    add("types, next", both, following.unless(mentions.after[j] == 0, "none"), apart)
    listed = _listed(mentions, types)
    add("types, listed", both, listed[i], listed[j], apart)
    close = np.minimum(size, 3)
    for name, at in (("0", start - 1), ("1", left), ("2", right - 1), ("3", end)):
        add("types, word", name, both, w[at], apart == 1)
        add("types, cluster", name, both, k[at], apart == 1)
    add("types, clusters", both, k[left - 1], k[end - 1], close)
    add("types, first cluster", both, k[left - 1], close)
    add("types, second cluster", both, k[end - 1], close)
    add("broad ends", words.broad[left - 1], words.broad[end - 1], close)
    add("narrow ends", words.narrow[left - 1], words.narrow[end - 1], close)
    for n, at in enumerate((start - 1, left - 1, left, right - 1, end - 1, end)):
        add(f"types, narrow {n}", both, words.narrow[at], apart == 1)
    at, of = ranges(left, np.where(right - left <= _LONGEST_GAP, right, left))
    add("narrow between", words.narrow[at], owners=of, once=True)
    pairs, both = gaps.pairs, both[gaps.pairs]
    first, last = gaps.firsts, gaps.lasts
    skeleton = gaps.skeleton.runs(first, last).unless(last - first > _LONGEST_PATTERN, "long")
    add("types, skeleton", both, skeleton, owners=pairs)
    ending = gaps.skeleton.runs(np.maximum(last - 2, first), last)
    add("types, skeleton ends", both, ending, owners=pairs)
    whole = gaps.forms.runs(gaps.starts, gaps.ends).unless(gaps.ends - gaps.starts > 4, "long")
    add("types, words", both, whole, owners=pairs)
    add(
        "types, verbs", both, gaps.count(gaps.classes.equal("VERB"), 3), gaps.adjacent, owners=pairs
    )
    at, of = ranges(gaps.starts, gaps.ends)
    add("types, between", both[of], gaps.stems[at], owners=pairs[of], once=True)
    add("types, cluster between", both[of], gaps.clusters[at], owners=pairs[of], once=True)


def _add_surroundings(features: Features, mentions: Mentions, types: Strings) -> None:
    """For ends that lie far apart, and for *Ohio* in *based in Akron, Ohio*."""
    add, words, i, j = features.add, mentions.words, mentions.firsts, mentions.seconds
    starts, ends, w, both = mentions.starts, mentions.ends, words.forms, joined(types[i], types[j])
    stems, is_edge = letters(words, slice(5)), w.equal(EDGE)
    first, last = words.previous(is_edge)[starts[i]] + 1, words.following(is_edge)[ends[j]]
    for at, of in (
        ranges(np.maximum(starts[i] - _CONTEXT, first), starts[i]),
        ranges(ends[j], np.minimum(ends[j] + _CONTEXT, last)),
    ):
        add("outside", both[of], stems[at], owners=of, once=True)
    for name in ("VERB", "NOUN", "ADP"):
        flags = words.classes.equal(name)
        for side, at in enumerate(
            (words.following(flags)[ends[i]], words.previous(flags)[starts[j] - 1])
        ):
            at = np.where((ends[i] <= at) & (at < starts[j]), at, 0)
            add(f"nearest {side}", name, both, w[at])
            add(f"nearest cluster {side}", name, both, words.narrow[at])
    at, of = ranges(i + 1, j)
    rivals = (
        np.bincount(of[types.hashes[at] == types.hashes[end[of]]], minlength=len(i))
        for end in (i, j)
    )
    add("rivals", both, *(count > 0 for count in rivals), starts[j] - ends[i] > 4)
    numbers = np.arange(len(starts))
    follows = (starts - ends[numbers - 1] <= 1) & (types.hashes == types.hashes[numbers - 1])
    leader = np.maximum(np.maximum.accumulate(np.where(follows, 0, numbers))[j], i + 1)
    left, right, is_next = ends[i], starts[leader], leader == i + 1
    add("leader, word", both, w[right - 1], is_next, leader < j)
    add("leader, words", both, w[right - 2], w[right - 1], is_next)
    add(
        "leader, gap",
        both,
        w.runs(left, np.minimum(right, left + 5)).unless(right - left > 4, "long"),
    )


def _listed(mentions: Mentions, types: Strings) -> Ints:
    """How long a list of its own type each mention is in, up to 4. *A and B* counts as 3."""
    start, end = mentions.starts, mentions.ends
    gap = mentions.words.forms.runs(end[:-1], np.minimum(start[1:], end[:-1] + 4))
    closes = gap.equal("and", "or", ", and", ", or", "and the", ", and the")
    goes_on = (closes | gap.equal(",", ", the")) & (types.hashes[:-1] == types.hashes[1:])
    lists = offsets_of(~goes_on)[: len(start)]
    weights = 1 + np.r_[False, closes & goes_on][: len(start)]
    return np.minimum(np.bincount(lists, weights).astype(np.int64)[lists], 4)
