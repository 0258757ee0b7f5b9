"""From parsed sentences to an instance for each verb, and from solutions to frames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from amortilp.arrays import Floats
from amortilp.model.structure import Structure
from amortilp.tasks.columns import PROBABILITY
from amortilp.tasks.linear import Classifier, log_probabilities
from amortilp.tasks.scoring import Scorer, call_scorer, probabilities
from amortilp.tasks.srl.candidates import BREADTH
from amortilp.tasks.srl.constraints import (
    is_core,
    overlaps_of,
    structure_for,
    unconstrained_structure,
)
from amortilp.tasks.srl.features import role_features, span_features
from amortilp.tasks.srl.predicates import Candidates, TreeWords, Verb
from amortilp.tasks.srl.tree import Tree
from amortilp.tasks.store import FORMAT, Folder, damaged, pack, read_model, unpack, write_model
from amortilp.tasks.task import Question, Solutions, TextTask
from amortilp.text.sentence import Sentence, Span

NAME = "srl"

MIN_LOG_ODDS = -3.5
"""The identifier keeps the candidates whose odds of being an argument are at least this."""

MAX_CANDIDATES = 16
"""Of those, it keeps at most this many for one verb."""

MIN_PROBABILITY = 0.3
"""A role must be likelier than this to be worth giving, so it is the score of `none`.

A candidate with no such role is dropped, so that many verbs share a structure.
"""

MAX_NONE = 0.7
"""Format 1 scores `none` by its probability, and drops a candidate for which that is this high."""

_ARGUMENT = pa.struct([("role", pa.string()), *TextTask.SPAN_FIELDS, PROBABILITY])
_FRAME = pa.struct(
    [*TextTask.SPAN_FIELDS, ("lemma", pa.string()), ("arguments", pa.list_(_ARGUMENT))]
)


class _Scored(NamedTuple):
    """A verb. If any of its `likely` candidates stay, as `spans`, it has an instance."""

    verb: Verb
    likely: Sequence[Span]
    spans: Sequence[Span]
    probabilities: Floats


def identify(identifier: Classifier, candidates: Candidates) -> tuple[Candidates, set[int]]:
    """Only the likely candidates, and the sentences in which a verb had too many of those."""
    scores = identifier.scores(span_features(candidates))
    odds, owners = scores[:, 1] - scores[:, 0], candidates.owners
    better = np.empty(len(odds), np.int64)
    better[np.lexsort((odds, owners))] = candidates.offsets[owners + 1] - 1 - np.arange(len(odds))
    likely, fits = odds >= MIN_LOG_ODDS, better < MAX_CANDIDATES
    crowded = {candidates.predicates[verb].sentence_index for verb in owners[likely & ~fits]}
    return candidates.keeping(likely & fits, odds), crowded


@dataclass(frozen=True)
class RoleTask(TextTask):
    """A trained model.

    Attributes:
        legal_roles: The core roles that each lemma allows. Any other lemma allows all.
        softmax: Whether the role classifier's scores are turned into probabilities.
        format: The model's. Format 1 knows no shorthand, and has fewer kinds of candidate.
        samples: They stand for its training data.
        scorer: May take the place of `roles`.
        constrained: Without constraints, each candidate takes its own best label.
    """

    labels: tuple[str, ...]
    legal_roles: Mapping[str, Sequence[str]]
    identifier: Classifier
    roles: Classifier
    softmax: bool
    format: int = FORMAT
    samples: Sequence[int] = ()
    scorer: Scorer | None = None
    constrained: bool = True

    schema = pa.schema([("frames", pa.list_(_FRAME))])
    _kinds = ("argument",)

    @property
    def reads_shorthand(self) -> bool:  # type: ignore[override]
        return self.format > 1

    def pose(
        self, sentences: Sequence[Sentence], verbs: Iterable[Iterable[int]] | None = None
    ) -> list[Question]:
        """An instance for each verb with candidates. Verbs are found unless they are given."""
        words = TreeWords(sentences, self.format)
        verbs = map(Tree.verbs, words.trees) if verbs is None else verbs
        likely, crowded = identify(self.identifier, Candidates.of(words, verbs, self.legal_roles))
        scores, are_own = self._scores(likely)
        chances, kept = probabilities(scores), np.ones(len(scores), np.bool_)
        if are_own and self.softmax and self.format == 1:
            kept = scores[:, 0] < MAX_NONE
        elif are_own and self.softmax:
            scores[:, 0] = MIN_PROBABILITY
            kept = scores.argmax(axis=1) > 0
        candidates, scores, chances = likely.keeping(kept, likely.odds), scores[kept], chances[kept]
        offered, spans = likely.spans, candidates.spans
        instances: list[list[Any]] = [[] for _ in sentences]
        scored: list[list[_Scored]] = [[] for _ in sentences]
        rows = pairwise(candidates.offsets.tolist()), pairwise(likely.offsets.tolist())
        for verb, (a, b), (c, d) in zip(candidates.predicates, *rows, strict=True):
            own = _Scored(verb, offered[c:d], spans[a:b], chances[a:b])
            scored[verb.sentence_index].append(own)
            if a < b:
                structure = self.structure_of(verb, spans[a:b])
                instances[verb.sentence_index].append((structure, scores[a:b].ravel()))
        notes = (_note(tree, index in crowded) for index, tree in enumerate(words.trees))
        return list(map(Question, instances, scored, notes))

    def structure_of(self, verb: Verb, spans: Sequence[Span]) -> Structure:
        if not self.constrained:
            return unconstrained_structure(self.labels, len(spans))
        legal = verb.legal_roles
        illegal = frozenset() if legal is None else _illegal(self.labels, tuple(legal))
        return structure_for(self.labels, len(spans), overlaps_of(spans), illegal)

    def decode(
        self, sentence: Sentence, question: Question, solutions: Solutions
    ) -> dict[str, Any]:
        rest = iter(solutions)
        return {
            "frames": [
                self._frame(sentence, scored, next(rest) if scored.spans else ())
                for scored in question.about
            ]
        }

    def save(self, folder: Folder) -> None:
        arrays = self.identifier.to_arrays("identifier") | self.roles.to_arrays("roles")
        arrays["legal_roles"] = pack(self.legal_roles)
        arrays["samples"] = np.array(self.samples, np.uint32)
        metadata = {"format": self.format, "softmax": self.softmax, "labels": self.labels}
        write_model(folder, NAME, metadata, arrays)

    @classmethod
    def _load(cls, model: Path | None, scorer: Scorer | None) -> "RoleTask":
        assert model is not None
        metadata, arrays = read_model(model, NAME)
        try:
            labels = tuple(metadata["labels"])
            return cls(
                labels,
                dict(unpack(arrays["legal_roles"])),
                Classifier.from_arrays(arrays, "identifier", 2),
                Classifier.from_arrays(arrays, "roles", len(labels)),
                metadata["softmax"],
                metadata["format"],
                arrays["samples"].tolist() if "samples" in arrays else (),
                scorer,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(model, repr(error)) from None

    def _scores(self, candidates: Candidates) -> tuple[Floats, bool]:
        """A row for each, and whether those are the model's own and not the scorer's."""
        own = self.roles.scores(role_features(candidates))
        own = np.exp(log_probabilities(own)) if self.softmax else own
        verbs = (candidates.predicates[owner] for owner in candidates.owners)
        places = (
            (candidates.words.sentences[verb.sentence_index], ((verb.word, verb.word + 1), c.span))
            for verb, c in zip(verbs, candidates.each, strict=True)
        )
        given = call_scorer(self.scorer, "argument", places, self.labels, own)
        return (own, True) if given is None else (given, False)

    def _frame(
        self, sentence: Sentence, scored: _Scored, selected: Sequence[int]
    ) -> dict[str, Any]:
        chosen = (divmod(variable, len(self.labels)) for variable in selected)
        arguments = [
            {
                "role": self.labels[label],
                **sentence.span(*scored.spans[i]),
                "probability": scored.probabilities.item(i, label),
            }
            for i, label in chosen
            if label
        ]
        word = scored.verb.word
        lemma = sentence.lemmas[word] or scored.verb.lemma
        return {**sentence.span(word, word + 1), "lemma": lemma, "arguments": arguments}


@lru_cache(maxsize=256)
def _illegal(labels: tuple[str, ...], legal: tuple[str, ...]) -> frozenset[str]:
    return frozenset(label for label in labels if is_core(label) and label not in legal)


def _note(tree: Tree, crowded: bool) -> str | None:
    if max(map(len, tree.children), default=0) > BREADTH:
        return f"a word has over {BREADTH} dependents: only those near each verb were considered"
    if tree.length > 1 and not any(tree.children):
        return "the sentence has no dependency parse, so no argument can be found"
    if crowded:
        return f"a verb had over {MAX_CANDIDATES} likely arguments: only the best were considered"
    return None
