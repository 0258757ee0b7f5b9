"""From parsed sentences to an instance for each verb, and from answers to frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from amortilp.arrays import Flags, Floats, offsets_of
from amortilp.engine.batch import Answers
from amortilp.model.structure import Structure
from amortilp.tasks.linear import Classifier, Features, log_probabilities
from amortilp.tasks.scoring import Choice, Scorer, call_scorer
from amortilp.tasks.srl.candidates import BREADTH, Candidate, candidates_for
from amortilp.tasks.srl.constraints import (
    is_core,
    overlaps_of,
    structure_for,
    unconstrained_structure,
)
from amortilp.tasks.srl.features import Verb, role_features, span_features
from amortilp.tasks.srl.tree import Tree
from amortilp.tasks.store import Folder, damaged, pack, read_model, unpack, write_model
from amortilp.tasks.task import SPAN_FIELDS, Instances, batch_of, solutions_of, span_fields
from amortilp.text.sentence import Sentence

NAME = "srl"

MIN_LOG_ODDS = -3.5
"""The identifier keeps the candidates whose odds of being an argument are at least this."""

MAX_CANDIDATES = 16
"""Of those, it keeps at most this many for one verb."""

MAX_NONE = 0.7
"""A candidate this likely to have no role is dropped too, so that many verbs share a structure."""

_ARGUMENT = pa.struct([("role", pa.string()), *SPAN_FIELDS])
_FRAME = pa.struct([*SPAN_FIELDS, ("lemma", pa.string()), ("arguments", pa.list_(_ARGUMENT))])
SCHEMA = pa.schema([("frames", pa.list_(_FRAME))])


@dataclass(frozen=True)
class Predicate:
    """A verb and its candidates. It has an instance if it has any."""

    sentence_index: int
    verb: Verb
    candidates: Sequence[Candidate]
    crowded: bool = False


def predicates_of(trees: Sequence[Tree], verbs: Iterable[Iterable[int]]) -> list[Predicate]:
    return [
        Predicate(index, Verb(tree, word), candidates_for(tree, word))
        for index, (tree, words) in enumerate(zip(trees, verbs, strict=True))
        for word in words
    ]


def features_of_spans(predicates: Iterable[Predicate]) -> Iterator[Features]:
    return (span_features(p.verb, candidate) for p in predicates for candidate in p.candidates)


def features_of_roles(predicates: Iterable[Predicate]) -> Iterator[Features]:
    return (role_features(p.verb, candidate) for p in predicates for candidate in p.candidates)


def identify(identifier: Classifier, predicates: Sequence[Predicate]) -> list[Predicate]:
    """The predicates with only their likely candidates."""
    scores = identifier.scores(features_of_spans(predicates))
    odds = (scores[:, 1] - scores[:, 0]).tolist()
    offsets = offsets_of([len(predicate.candidates) for predicate in predicates]).tolist()
    identified = []
    for predicate, (start, end) in zip(predicates, pairwise(offsets), strict=True):
        likely = [i for i in range(start, end) if odds[i] >= MIN_LOG_ODDS]
        best = sorted(sorted(likely, key=odds.__getitem__)[-MAX_CANDIDATES:])
        kept = [predicate.candidates[i - start] for i in best]
        identified.append(replace(predicate, candidates=kept, crowded=len(best) < len(likely)))
    return identified


@dataclass(frozen=True)
class RoleTask:
    """A trained model.

    Attributes:
        legal_roles: The core roles that each lemma allows. Any other lemma allows all.
        softmax: Whether the role classifier's scores are turned into probabilities.
        scorer: Takes the place of `roles`.
        constrained: Without constraints, each candidate takes its own best label.
    """

    labels: tuple[str, ...]
    legal_roles: Mapping[str, Sequence[str]]
    identifier: Classifier
    roles: Classifier
    softmax: bool
    scorer: Scorer | None = None
    constrained: bool = True

    @property
    def schema(self) -> pa.Schema:
        return SCHEMA

    def instances(
        self, sentences: Sequence[Sentence], verbs: Sequence[Sequence[int]] | None = None
    ) -> Instances:
        """An instance for each verb with candidates. Verbs are found unless they are given."""
        trees = [Tree(sentence) for sentence in sentences]
        words = map(Tree.verbs, trees) if verbs is None else verbs
        predicates = identify(self.identifier, predicates_of(trees, words))
        scores = self._scores(sentences, predicates)
        if self.softmax and self.scorer is None:
            plausible = scores[:, 0] < MAX_NONE
            predicates, scores = _keeping(predicates, plausible), scores[plausible]
        posed = [predicate for predicate in predicates if predicate.candidates]
        structures = [self.structure_of(predicate) for predicate in posed]
        return Instances(
            sentences,
            batch_of(structures, scores.ravel()),
            np.array([predicate.sentence_index for predicate in posed], np.int64),
            predicates,
            _notes(trees, predicates),
        )

    def structure_of(self, predicate: Predicate) -> Structure:
        spans = [candidate.span for candidate in predicate.candidates]
        if not self.constrained:
            return unconstrained_structure(self.labels, len(spans))
        legal = self.legal_roles.get(predicate.verb.lemma)
        illegal = frozenset() if legal is None else _illegal(self.labels, tuple(legal))
        return structure_for(self.labels, len(spans), overlaps_of(spans), illegal)

    def decode(self, instances: Instances, answers: Answers) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{"frames": []} for _ in instances.sentences]
        solutions = iter(solutions_of(answers))
        for predicate in instances.parts:
            sentence = instances.sentences[predicate.sentence_index]
            selected = next(solutions) if predicate.candidates else []
            frame = self._frame(sentence, predicate, selected)
            rows[predicate.sentence_index]["frames"].append(frame)
        return rows

    def save(self, folder: Folder) -> None:
        arrays = self.identifier.to_arrays("identifier") | self.roles.to_arrays("roles")
        arrays["legal_roles"] = pack(self.legal_roles)
        write_model(folder, NAME, {"softmax": self.softmax, "labels": self.labels}, arrays)

    @classmethod
    def load(cls, folder: Folder, scorer: Scorer | None = None) -> "RoleTask":
        metadata, arrays = read_model(folder, NAME)
        try:
            labels = tuple(metadata["labels"])
            return cls(
                labels,
                dict(unpack(arrays["legal_roles"])),
                Classifier.from_arrays(arrays, "identifier", 2),
                Classifier.from_arrays(arrays, "roles", len(labels)),
                metadata["softmax"],
                scorer,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(folder, repr(error)) from None

    def _scores(self, sentences: Sequence[Sentence], predicates: Sequence[Predicate]) -> Floats:
        """A row for each candidate. With probabilities, the optimum has most expected right."""
        if self.scorer is not None:
            parts = [
                Choice("argument", sentences[p.sentence_index], (p.verb.span, candidate.span))
                for p in predicates
                for candidate in p.candidates
            ]
            return call_scorer(self.scorer, parts, self.labels)
        scores = self.roles.scores(features_of_roles(predicates))
        return np.exp(log_probabilities(scores)) if self.softmax else scores

    def _frame(
        self, sentence: Sentence, predicate: Predicate, selected: Sequence[int]
    ) -> dict[str, Any]:
        chosen = (divmod(variable, len(self.labels)) for variable in selected)
        arguments = [
            {"role": self.labels[label], **span_fields(sentence, predicate.candidates[i].span)}
            for i, label in chosen
            if label
        ]
        verb = predicate.verb
        lemma = sentence.lemmas[verb.word] or verb.lemma
        return {**span_fields(sentence, verb.span), "lemma": lemma, "arguments": arguments}


def _keeping(predicates: Sequence[Predicate], kept: Flags) -> list[Predicate]:
    """The predicates with only the candidates that are flagged, counting through them all."""
    flags = iter(kept.tolist())
    return [replace(p, candidates=list(compress(p.candidates, flags))) for p in predicates]


@lru_cache(maxsize=256)
def _illegal(labels: tuple[str, ...], legal: tuple[str, ...]) -> frozenset[str]:
    return frozenset(label for label in labels if is_core(label) and label not in legal)


def _notes(trees: Sequence[Tree], predicates: Sequence[Predicate]) -> dict[int, str]:
    notes = {}
    for predicate in predicates:
        if predicate.crowded:
            notes[predicate.sentence_index] = (
                f"a verb had over {MAX_CANDIDATES} likely arguments: only the best were considered"
            )
    for index, tree in enumerate(trees):
        if any(len(children) > BREADTH for children in tree.children):
            notes[index] = (
                f"a word has over {BREADTH} dependents: only those near each verb were considered"
            )
        elif tree.length > 1 and not any(tree.children):
            notes[index] = "the sentence has no dependency parse, so no argument can be found"
    return notes
