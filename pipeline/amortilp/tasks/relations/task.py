"""From sentences to instances of entities and relations, and from answers back."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from amortilp.arrays import Floats
from amortilp.engine.batch import Answers
from amortilp.tasks.linear import Classifier, Features, log_probabilities
from amortilp.tasks.relations.constraints import (
    REACH,
    Ontology,
    RelationType,
    pairs_of,
    structure_for,
)
from amortilp.tasks.relations.features import Words, entity_features, pair_features
from amortilp.tasks.relations.mentions import count_tags, find_mentions
from amortilp.tasks.scoring import Choice, Scorer, call_scorer
from amortilp.tasks.store import Folder, damaged, read_model, write_model
from amortilp.tasks.task import SPAN_FIELDS, Instances, batch_of, solutions_of, span_fields
from amortilp.text.sentence import Sentence, Span

NAME = "relations"

MAX_MENTIONS = 128
"""A sentence with more becomes several instances."""

_ENTITY = pa.struct([("type", pa.string()), *SPAN_FIELDS])
_RELATION = pa.struct(
    [
        ("type", pa.string()),
        ("head", pa.int32()),
        ("tail", pa.int32()),
        ("head_text", pa.string()),
        ("tail_text", pa.string()),
    ]
)
SCHEMA = pa.schema([("entities", pa.list_(_ENTITY)), ("relations", pa.list_(_RELATION))])


@dataclass(frozen=True)
class Stretch:
    """The mentions of one instance: a sentence's, or a stretch of them from number `first`."""

    sentence_index: int
    words: Words
    first: int
    mentions: Sequence[Span]

    @property
    def pairs(self) -> Sequence[tuple[int, int]]:
        return pairs_of(len(self.mentions))


def stretches_of(sentences: Sequence[Words], mentions: Sequence[Sequence[Span]]) -> list[Stretch]:
    return [
        Stretch(index, words, first, spans[first : first + MAX_MENTIONS])
        for index, (words, spans) in enumerate(zip(sentences, mentions, strict=True))
        for first in range(0, len(spans), MAX_MENTIONS)
    ]


def features_of_entities(stretches: Sequence[Stretch]) -> Iterator[Features]:
    return (
        entity_features(stretch.words, span) for stretch in stretches for span in stretch.mentions
    )


def features_of_pairs(stretches: Sequence[Stretch]) -> Iterator[Features]:
    return (
        pair_features(stretch.words, stretch.mentions, i, j)
        for stretch in stretches
        for i, j in stretch.pairs
    )


@dataclass(frozen=True)
class RelationTask:
    """A trained model.

    Attributes:
        tagger: Finds the mentions.
        softmax: Whether the classifiers' scores are turned into probabilities.
        scorer: Takes the place of `entities` and `pairs`.
        constrained: Without constraints, each part takes its own best label.
    """

    ontology: Ontology
    tagger: Classifier
    entities: Classifier
    pairs: Classifier
    softmax: bool
    scorer: Scorer | None = None
    constrained: bool = True

    @property
    def schema(self) -> pa.Schema:
        return SCHEMA

    def instances(
        self, sentences: Sequence[Sentence], mentions: Sequence[Sequence[Span]] | None = None
    ) -> Instances:
        """An instance for each sentence that has mentions, found here unless they are given."""
        words = [Words(sentence) for sentence in sentences]
        if mentions is None:
            mentions = find_mentions(self.tagger, words)
        stretches = stretches_of(words, mentions)
        structures = [
            structure_for(self.ontology, len(stretch.mentions), self.constrained)
            for stretch in stretches
        ]
        return Instances(
            sentences,
            batch_of(structures, _interleave(stretches, *self._scores(sentences, stretches))),
            np.array([stretch.sentence_index for stretch in stretches], np.int64),
            stretches,
            {i: _note(len(spans)) for i, spans in enumerate(mentions) if len(spans) > REACH + 1},
        )

    def decode(self, instances: Instances, answers: Answers) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [
            {"entities": [], "relations": []} for _ in instances.sentences
        ]
        for stretch, selected in zip(instances.parts, solutions_of(answers), strict=True):
            row, sentence = (
                rows[stretch.sentence_index],
                instances.sentences[stretch.sentence_index],
            )
            row["entities"] += self._decode_entities(sentence, stretch, selected)
            row["relations"] += self._decode_relations(row["entities"], stretch, selected)
        return rows

    def save(self, folder: Folder) -> None:
        arrays = (
            self.tagger.to_arrays("tagger")
            | self.entities.to_arrays("entities")
            | self.pairs.to_arrays("pairs")
        )
        write_model(folder, NAME, {"softmax": self.softmax, **asdict(self.ontology)}, arrays)

    @classmethod
    def load(cls, folder: Folder, scorer: Scorer | None = None) -> "RelationTask":
        metadata, arrays = read_model(folder, NAME)
        try:
            relations = (
                RelationType(relation["name"], tuple(relation["heads"]), tuple(relation["tails"]))
                for relation in metadata["relations"]
            )
            ontology = Ontology(tuple(metadata["entities"]), tuple(relations))
            structure_for(ontology, 2)  # Fails now if a relation names an unknown type.
            return cls(
                ontology,
                Classifier.from_arrays(arrays, "tagger", count_tags(len(ontology.entities))),
                Classifier.from_arrays(arrays, "entities", len(ontology.entities)),
                Classifier.from_arrays(arrays, "pairs", len(ontology.pair_labels)),
                metadata["softmax"],
                scorer,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(folder, repr(error)) from None

    def _scores(
        self, sentences: Sequence[Sentence], stretches: Sequence[Stretch]
    ) -> tuple[Floats, Floats]:
        """A row for each mention, and a row for each pair."""
        if self.scorer is not None:
            entities, pairs = _parts(sentences, stretches)
            return (
                call_scorer(self.scorer, entities, self.ontology.entities),
                call_scorer(self.scorer, pairs, self.ontology.pair_labels),
            )
        of_entities = self.entities.scores(features_of_entities(stretches))
        of_pairs = self.pairs.scores(features_of_pairs(stretches))
        if self.softmax:
            return log_probabilities(of_entities), log_probabilities(of_pairs)
        return of_entities, of_pairs

    def _decode_entities(
        self, sentence: Sentence, stretch: Stretch, selected: list[int]
    ) -> list[dict[str, Any]]:
        types = self.ontology.entities
        chosen = dict(
            divmod(variable, len(types)) for variable in selected[: len(stretch.mentions)]
        )
        return [
            {"type": types[chosen[i]] if chosen else None, **span_fields(sentence, span)}
            for i, span in enumerate(stretch.mentions)
        ]

    def _decode_relations(
        self, entities: Sequence[dict[str, Any]], stretch: Stretch, selected: list[int]
    ) -> Iterator[dict[str, Any]]:
        first_variable = len(stretch.mentions) * len(self.ontology.entities)
        for variable in selected[len(stretch.mentions) :]:
            pair, label = divmod(variable - first_variable, len(self.ontology.pair_labels))
            if label:
                relation, backwards = self.ontology.relation_of(label)
                head, tail = sorted(
                    (stretch.first + i for i in stretch.pairs[pair]), reverse=backwards
                )
                yield {
                    "type": relation.name,
                    "head": head,
                    "tail": tail,
                    "head_text": entities[head]["text"],
                    "tail_text": entities[tail]["text"],
                }


def _parts(
    sentences: Sequence[Sentence], stretches: Sequence[Stretch]
) -> tuple[list[Choice], list[Choice]]:
    entities: list[Choice] = []
    pairs: list[Choice] = []
    for stretch in stretches:
        sentence, spans = sentences[stretch.sentence_index], stretch.mentions
        entities += (Choice("entity", sentence, (span,)) for span in spans)
        pairs += (Choice("pair", sentence, (spans[i], spans[j])) for i, j in stretch.pairs)
    return entities, pairs


def _interleave(stretches: Sequence[Stretch], entities: Floats, pairs: Floats) -> Floats:
    """The scores of each instance in turn: its mentions', then its pairs'."""
    counts = np.array(
        [(len(stretch.mentions), len(stretch.pairs)) for stretch in stretches], np.int64
    )
    lengths = counts.reshape(-1, 2) * (entities.shape[1], pairs.shape[1])
    of_entity = np.tile([True, False], len(stretches)).repeat(lengths.ravel())
    scores = np.empty(len(of_entity))
    scores[of_entity], scores[~of_entity] = entities.ravel(), pairs.ravel()
    return scores


def _note(n_mentions: int) -> str:
    note = f"{n_mentions} names: relations were sought only between names up to {REACH} apart"
    return note + (f", within runs of {MAX_MENTIONS}" if n_mentions > MAX_MENTIONS else "")
