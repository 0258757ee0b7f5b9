"""Splits text into sentences and parses them, with spaCy."""

import gc
import json
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata, util
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from amortilp.errors import InputError
from amortilp.text.batching import batched
from amortilp.text.networks import hasten
from amortilp.text.newswire import ABBREVIATIONS
from amortilp.text.paragraphs import VISIBLE, Piece, pieces_of
from amortilp.text.sentence import Sentence
from amortilp.text.word_rules import Analysis, WordRules

DEFAULT_PIPELINE = "en_core_web_sm"

_UNUSED = ["ner", "entity_ruler", "entity_linker", "spancat", "textcat", "textcat_multilabel"]
# spaCy's memory grows with the words in a batch, and its speed soon stops doing so.
_BATCH_WORDS = 4_000
# spaCy keeps every word that it has seen, at over a kilobyte each, so a long run starts it afresh.
_MAX_NEW_STRINGS = 50_000
# The tokenizer takes quadratic time over a long run of punctuation, so it gets runs in pieces.
_CHUNK = re.compile(VISIBLE + "{1,200}")


class Located(NamedTuple):
    """A sentence, where it starts in its text, and anything its reader should be told."""

    offset: int
    sentence: Sentence
    note: str | None = None


class Parser:
    """A spaCy pipeline, by name or folder, with only the components that are needed.

    Args:
        syntax: Whether sentences need dependencies and lemmas. Tags alone are much faster.
        shorthand: Whether to take a news wire's abbreviations for the words that they stand for.
    """

    def __init__(
        self, pipeline: str = DEFAULT_PIPELINE, *, syntax: bool = True, shorthand: bool = True
    ) -> None:
        self._pipeline, self._syntax, self._shorthand = pipeline, syntax, shorthand
        self._start()

    def parse(self, texts: Sequence[str]) -> list[list[Located]]:
        """The sentences of each text. Every visible character is in exactly one."""
        pieces = [(number, piece) for number, text in enumerate(texts) for piece in pieces_of(text)]
        # The pipeline was trained on running text: line breaks and indents would be its words.
        docs = (self._nlp.make_doc(" ".join(_CHUNK.findall(piece.text))) for _, piece in pieces)
        parsed: list[list[Located]] = [[] for _ in texts]
        for (number, piece), (doc, analyses) in zip(pieces, self._run(docs), strict=True):
            parsed[number].extend(_sentences(piece, doc, analyses))
        self._forget_words()
        return parsed

    def parse_words(self, sentences: Sequence[Sequence[str]]) -> list[Sentence]:
        """Parse sentences that are already split into words, keeping both as they are."""
        from spacy.tokens import Doc

        docs = (
            Doc(self._nlp.vocab, list(words), sent_starts=[i == 0 for i in range(len(words))])
            for words in sentences
        )
        return [
            Sentence.from_words(list(words), **_columns(analyses, _steps_to_heads(doc)))
            for words, (doc, analyses) in zip(sentences, self._run(docs), strict=True)
        ]

    def _run(self, docs: Iterator[Any]) -> Iterator[tuple[Any, list[Analysis]]]:
        for batch in batched(docs, len, _BATCH_WORDS):
            done = list(self._nlp.pipe(batch, batch_size=len(batch), disable=self._rules.names))
            yield from zip(done, self._rules.analyses(done), strict=True)

    def _start(self) -> None:
        self._nlp = _load(self._pipeline, self._syntax)
        self._rules = WordRules(self._nlp)
        hasten(self._nlp)
        if self._shorthand:
            _teach_shorthand(self._nlp.vocab)
        self._strings_loaded = len(self._nlp.vocab.strings)

    def _forget_words(self) -> None:
        if len(self._nlp.vocab.strings) - self._strings_loaded > _MAX_NEW_STRINGS:
            del self._nlp, self._rules
            gc.collect()  # A pipeline is full of cycles, and would outlive several of its heirs.
            self._start()


def pipeline_version(pipeline: str = DEFAULT_PIPELINE) -> str:
    """The pipeline's version. If it cannot be used, the error says how to install it."""
    python = shlex.quote(sys.executable)
    download = f"{python} -m spacy download {shlex.quote(pipeline)}"
    if util.find_spec("spacy") is None:
        then = "" if Path(pipeline).is_dir() else f" && {download}"
        raise InputError(
            "parsing text needs spaCy, which is amortilp's `text` extra. Install it with:\n"
            f"  {python} -m pip install 'spacy>=3.8'{then}"
        )
    try:
        return metadata.version(pipeline)
    except (metadata.PackageNotFoundError, ValueError):
        pass
    try:
        return str(json.loads(Path(pipeline, "meta.json").read_bytes())["version"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        if not pipeline.isidentifier() or Path(pipeline).exists():
            raise InputError(f"{pipeline} is not the folder of a saved spaCy pipeline") from None
        raise InputError(
            f"the spaCy pipeline {pipeline} is not installed. Install it with:\n  {download}"
        ) from None


def _load(pipeline: str, syntax: bool) -> Any:
    pipeline_version(pipeline)
    import spacy

    try:
        nlp = spacy.load(pipeline, exclude=_UNUSED)
    except (OSError, ValueError, TypeError, AttributeError, ImportError) as error:
        raise InputError(f"cannot load the spaCy pipeline {pipeline}: {error}") from None
    if not syntax:
        if "senter" in nlp.component_names:
            nlp.enable_pipe("senter")
        splits = "senter" in nlp.pipe_names or "sentencizer" in nlp.pipe_names
        unused = ["lemmatizer", "parser"] if splits else ["lemmatizer"]
        nlp.select_pipes(disable=[name for name in unused if name in nlp.pipe_names])
    if lacks := _lacking(nlp, syntax):
        raise InputError(f"the spaCy pipeline {pipeline} has no {lacks}: use {DEFAULT_PIPELINE}")
    return nlp


def _teach_shorthand(vocab: Any) -> None:
    """The models see a word through these four attributes, while its text stays as it is."""
    for short, word in ABBREVIATIONS.items():
        for spelling in (str.lower, str.title, str.upper):
            for attribute in ("norm", "prefix", "suffix", "shape"):
                setattr(
                    vocab[spelling(short)], attribute, getattr(vocab[spelling(word)], attribute)
                )


def _lacking(nlp: Any, syntax: bool) -> str | None:
    assigned = {field for name in nlp.pipe_names for field in nlp.get_pipe_meta(name).assigns}
    if syntax and "token.dep" not in assigned:
        return "dependency parser"
    if not syntax and "token.is_sent_start" not in assigned:
        return "component that splits sentences"
    return "part-of-speech tagger" if assigned.isdisjoint(["token.tag", "token.pos"]) else None


def _sentences(piece: Piece, doc: Any, analyses: list[Analysis]) -> Iterator[Located]:
    words = list(map(doc.vocab.strings.__getitem__, doc.to_array("ORTH").tolist()))
    steps, opens = _steps_to_heads(doc), doc.to_array("SENT_START").tolist()
    starts, ends = [], [0]
    for word in words:
        starts.append(piece.text.index(word, ends[-1]))
        ends.append(starts[-1] + len(word))
    firsts = [word for word, flag in enumerate(opens) if flag == 1 or word == 0]
    for first, stop in pairwise([*firsts, len(words)]):
        offset = starts[first]
        sentence = Sentence(
            text=piece.text[offset : ends[stop]],
            words=words[first:stop],
            starts=[start - offset for start in starts[first:stop]],
            ends=[end - offset for end in ends[first + 1 : stop + 1]],
            **_columns(analyses[first:stop], steps[first:stop]),
        )
        yield Located(piece.start + offset, sentence, piece.note if stop == len(words) else None)


def _steps_to_heads(doc: Any) -> list[int]:
    return list(doc.to_array("HEAD").astype("int64").tolist())


def _columns(analyses: list[Analysis], steps: list[int]) -> dict[str, Any]:
    columns = map(list, zip(*analyses, strict=True))
    heads = [
        i + step if step and 0 <= i + step < len(steps) else -1 for i, step in enumerate(steps)
    ]
    return dict(zip(("lemmas", "pos", "tags", "deps"), columns, strict=False), heads=heads)
