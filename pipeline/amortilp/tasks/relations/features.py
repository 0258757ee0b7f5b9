"""Features of words and of mentions. They need words and tags, and no parse.

Stored weights are keyed by these names. A feature may be added, but one that changes its meaning
needs a new model format.
"""

from amortilp.arrays import Ints
from amortilp.tasks.hashing import Features, Strings, ranges
from amortilp.tasks.relations.names import Mentions, NameWords
from amortilp.tasks.words import bucket


def word_features(words: NameWords) -> Features:
    i = words.places
    features = Features(len(i))
    add = features.add
    w, s, c, k = (
        {n: column[i + n] for n in range(-2, 3)}
        for column in (words.forms, words.shapes, words.classes, words.middle)
    )
    add("w", w[0])
    add("w,s", w[0], s[0])
    for n in (-2, -1, 1, 2):
        add(f"w{n:+}", w[n])
        add(f"k{n:+}", k[n], s[0])
    add("w-1,w", w[-1], w[0])
    add("w,w+1", w[0], w[1])
    add("w-1,s", w[-1], s[0])
    add("s,w+1", s[0], w[1])
    add("w-2,s", w[-2], s[-1], s[0])
    add("s,w+2", s[0], s[1], w[2])
    add("prefix", letters(words, slice(3))[i])
    add("suffix2", letters(words, slice(-2, None))[i], s[0])
    add("suffix3", letters(words, slice(-3, None))[i])
    add("suffix4", letters(words, slice(-4, None))[i])
    add("s,c", s[0], c[0])
    add("s-1,s", s[-1], s[0])
    add("s,s+1", s[0], s[1])
    add("sss", s[-1], s[0], s[1])
    add("c-1,c", c[-1], c[0])
    add("c,c+1", c[0], c[1])
    add("ccc", c[-1], c[0], c[1])
    add("fine", words.fine[i], s[0])
    add("fine-1", words.fine[i - 1], s[-1], s[0])
    add("fine+1", words.fine[i + 1], s[0], s[1])
    add("middle", k[0], s[0])
    add("middle,sss", k[0], s[-1], s[0], s[1])
    add("coarse", words.coarse[i], words.cases[i], s[0])
    add("coarse-1,coarse", words.coarse[i - 1], words.coarse[i], s[-1], s[0])
    add("coarse,coarse+1", words.coarse[i], words.coarse[i + 1], s[0], s[1])
    add("cases", words.cases[i - 1], words.cases[i], words.cases[i + 1], s[-1], s[0], s[1])
    for n in (-1, 0, 1):
        add(f"broad{n:+}", words.broad[i + n], s[0])
        add(f"narrow{n:+}", words.narrow[i + n], s[0])
    for n in (-1, 1):
        add(f"broad,broad{n:+}", words.broad[i], words.broad[i + n])
        add(f"w,broad{2 * n:+}", w[n], words.broad[i + 2 * n], s[0])
    first, last = _capitalised_runs(words)
    place = (i == first[i], i == last[i], s[0])
    add("run ends", words.forms[last[i]], *place)
    add("run ends, middle", words.middle[last[i]], *place)
    add("run starts, middle", words.middle[first[i]], *place)
    return features


def entity_features(mentions: Mentions) -> Features:
    words, start, end = mentions.words, mentions.starts, mentions.ends
    w, s, c = words.forms, words.shapes, words.classes
    features = Features(len(start))
    add = features.add
    add("name", w.runs(start, end))
    add("shape", s.runs(start, end))
    add("classes", c.runs(start, end))
    add("length", bucket(end - start))
    add("first", w[start])
    add("last", w[end - 1])
    add("before", w[start - 1])
    add("after", w[end])
    add("before2", w[start - 2])
    add("after2", w[end + 1])
    add("two before", w[start - 2], w[start - 1])
    add("two after", w[end], w[end + 1])
    add("around", w[start - 1], w[end])
    add("class before", c[start - 1], s[start - 1])
    add("class after", c[end], s[end])
    add("classes around", c[start - 1], c[end])
    for n in (2, 3, 4):
        add("prefix", letters(words, slice(n))[start])
    endings = {n: letters(words, slice(-n, None)) for n in (1, 2, 3, 4)}
    for ending in endings.values():
        add("suffix", ending[end - 1])
    inner, owners = ranges(start, end - 1)
    add("ending", endings[3][inner], owners=owners)
    inside, owners = ranges(start, end)
    add("word", w[inside], owners=owners)
    add("cases", words.cases.runs(start, end), s[start])
    for name in ("coarse", "middle", "fine", "broad", "narrow"):
        k = getattr(words, name)
        add(name, "name", k.runs(start, end))
        add(name, "first", k[start])
        add(name, "last", k[end - 1])
        add(name, "before", k[start - 1])
        add(name, "after", k[end])
        add(name, "word", k[inside], owners=owners, once=True)
    return features


def letters(words: NameWords, which: slice) -> Strings:
    """Some of the letters of each word's form."""
    spelling = words.spelling
    return words.each(lambda word: spelling(word)[which])


def _capitalised_runs(words: NameWords) -> tuple[Ints, Ints]:
    """For each word, the first and the last of the capitalised words that it stands among."""
    inside = words.flags(lambda word: word[:1].isupper() or word == "&") & ~words.in_headline
    return (words.previous(~inside) + 1) * inside, (words.following(~inside) - 1) * inside
