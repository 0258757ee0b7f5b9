"""Train and evaluate models of entities and relations. None of this needs spaCy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import block_diag

from amortilp.arrays import Floats, offsets_of
from amortilp.errors import InputError
from amortilp.learn.example import Example
from amortilp.tasks.evaluation import data_files, f1, hold_out
from amortilp.tasks.linear import Classifier, Tuning, index_features, train_classifier
from amortilp.tasks.relations.constraints import Ontology, RelationType, structure_for
from amortilp.tasks.relations.corp import Labelled, read_corp
from amortilp.tasks.relations.features import Words, word_features
from amortilp.tasks.relations.mentions import count_tags, tags_of
from amortilp.tasks.relations.task import (
    RelationTask,
    Stretch,
    features_of_entities,
    features_of_pairs,
    stretches_of,
)
from amortilp.text.sentence import Sentence, Span

if TYPE_CHECKING:
    from amortilp.engine.engine import Engine

TAGGER = Tuning(dropout=0.3, boost=0.5)
ENTITIES = Tuning(epochs=20, rate=0.3, dropout=0.3, min_count=1)
PAIRS = Tuning(epochs=20, rate=0.1, dropout=0.3, smallest=0.02, boost=2.0)


def load(
    path: str | Path, test_path: str | Path | None = None
) -> tuple[list[Labelled], list[Labelled]]:
    """Training and test sentences. Without a test file, a fixed fifth is held out."""
    train_file, test_file = data_files(path, ".corp")
    data, test_path = read_corp(train_file), test_path or test_file
    train, test = (data, read_corp(test_path)) if test_path else hold_out(data)
    if not any(item.mentions for item in train):
        raise InputError(f"{train_file} leaves no entity to train on; give more sentences")
    return train, test


def independent(data: Sequence[Labelled], seed: int = 0) -> RelationTask:
    """Three logistic regressions that know nothing of one another or of the constraints."""
    ontology, stretches = _ontology(data), _gold_runs(data)
    types = [label for stretch in stretches for label in _entity_labels(ontology, data, stretch)]
    links = [label for stretch in stretches for label in _pair_labels(ontology, data, stretch)]
    entities, pairs = features_of_entities(stretches), features_of_pairs(stretches)
    return RelationTask(
        ontology,
        _train_tagger(ontology, data, seed),
        train_classifier(entities, types, len(ontology.entities), ENTITIES, seed),
        train_classifier(pairs, links, len(ontology.pair_labels), PAIRS, seed),
        softmax=True,
    )


def examples(
    data: Sequence[Labelled], seed: int = 0
) -> tuple[list[Example], Callable[[Floats], RelationTask]]:
    """An example for each sentence with mentions, and the function from weights to a model.

    The features and labels of entities come first in the weights, then those of pairs.
    """
    ontology, stretches = _ontology(data), _gold_runs(data)
    of_entities, entities = index_features(features_of_entities(stretches))
    of_pairs, pairs = index_features(features_of_pairs(stretches))
    features = block_diag([entities, pairs], format="csr")
    entity_rows = pairwise(offsets_of([len(stretch.mentions) for stretch in stretches]))
    pair_rows = pairwise(
        offsets_of([len(stretch.pairs) for stretch in stretches]) + entities.shape[0]
    )
    built = [
        _example(ontology, data, stretch, features[np.r_[slice(*first), slice(*second)]])
        for stretch, first, second in zip(stretches, entity_rows, pair_rows, strict=True)
    ]

    def finish(weights: Floats) -> RelationTask:
        rows, columns = len(of_entities), len(ontology.entities)
        full = np.zeros((features.shape[1], columns + len(ontology.pair_labels)))
        full[:, : weights.shape[1]] = weights  # Data with no pairs gives those labels no columns.
        return RelationTask(
            ontology,
            _train_tagger(ontology, data, seed),
            Classifier.pruned(of_entities, full[:rows, :columns]),
            Classifier.pruned(of_pairs, full[rows:, columns:]),
            softmax=False,
        )

    return built, finish


def evaluate(model: RelationTask, data: Sequence[Labelled], engine: "Engine") -> dict[str, float]:
    """F1 with the mentions given, where `f1` pools entities and relations, and with them found."""
    gold = _stated_facts(data)
    given = _found_facts(model, data, engine, [item.mentions for item in data])
    found = _found_facts(model, data, engine, None)
    return {
        "f1": f1(given[0] | given[1], gold[0] | gold[1]),
        "entity_f1": f1(given[0], gold[0]),
        "relation_f1": f1(given[1], gold[1]),
        "end_to_end_entity_f1": f1(found[0], gold[0]),
        "end_to_end_relation_f1": f1(found[1], gold[1]),
    }


def _ontology(data: Sequence[Labelled]) -> Ontology:
    """The labels in the data. A relation allows the types that it is seen to join."""
    ends: dict[str, tuple[set[str], set[str]]] = {}
    for item in data:
        for head, tail, name in item.relations:
            heads, tails = ends.setdefault(name, (set(), set()))
            heads.add(item.types[head])
            tails.add(item.types[tail])
    relations = (
        RelationType(name, tuple(sorted(heads)), tuple(sorted(tails)))
        for name, (heads, tails) in sorted(ends.items())
    )
    types = {kind for item in data for kind in item.types}
    return Ontology(tuple(sorted(types)), tuple(relations))


def _gold_runs(data: Sequence[Labelled]) -> list[Stretch]:
    return stretches_of([Words(item.sentence) for item in data], [item.mentions for item in data])


def _entity_labels(ontology: Ontology, data: Sequence[Labelled], stretch: Stretch) -> list[int]:
    types = data[stretch.sentence_index].types[
        stretch.first : stretch.first + len(stretch.mentions)
    ]
    return [ontology.entities.index(kind) for kind in types]


def _pair_labels(ontology: Ontology, data: Sequence[Labelled], stretch: Stretch) -> list[int]:
    labels = {}
    for head, tail, name in data[stretch.sentence_index].relations:
        i, j = sorted((head - stretch.first, tail - stretch.first))
        labels[i, j] = ontology.pair_labels.index(name) + (head > tail)
    return [labels.get(pair, 0) for pair in stretch.pairs]


def _example(
    ontology: Ontology, data: Sequence[Labelled], stretch: Stretch, features: Any
) -> Example:
    n_types, n_links = len(ontology.entities), len(ontology.pair_labels)
    n_mentions, n_pairs = len(stretch.mentions), len(stretch.pairs)
    part = np.arange(n_mentions + n_pairs).repeat([n_types] * n_mentions + [n_links] * n_pairs)
    label = np.array(
        [*range(n_types)] * n_mentions + [*range(n_types, n_types + n_links)] * n_pairs
    )
    links = [n_types + link for link in _pair_labels(ontology, data, stretch)]
    gold = np.array(_entity_labels(ontology, data, stretch) + links)
    return Example(structure_for(ontology, n_mentions), features, part, label, gold[part] == label)


def _train_tagger(ontology: Ontology, data: Sequence[Labelled], seed: int) -> Classifier:
    """Every fourth sentence is learned again in capitals, since news has headlines."""
    data = [*data, *map(_in_capitals, data[::4])]
    words = chain.from_iterable(word_features(Words(item.sentence)) for item in data)
    tags = []
    for item in data:
        types = [ontology.entities.index(kind) for kind in item.types]
        tags += tags_of(len(item.sentence), item.mentions, types)
    return train_classifier(words, tags, count_tags(len(ontology.entities)), TAGGER, seed)


def _in_capitals(item: Labelled) -> Labelled:
    words = [word.upper() for word in item.sentence.words]
    return replace(item, sentence=Sentence.from_words(words, tags=item.sentence.tags))


def _stated_facts(data: Sequence[Labelled]) -> tuple[set[Any], set[Any]]:
    entities: set[Any] = set()
    relations: set[Any] = set()
    for index, item in enumerate(data):
        spans = item.mentions
        entities.update((index, *entity) for entity in zip(spans, item.types, strict=True))
        relations.update((index, spans[h], spans[t], name) for h, t, name in item.relations)
    return entities, relations


def _found_facts(
    model: RelationTask,
    data: Sequence[Labelled],
    engine: "Engine",
    mentions: Sequence[Sequence[Span]] | None,
) -> tuple[set[Any], set[Any]]:
    """The entities and the relations that the model finds, as `_stated_facts` writes them."""
    instances = model.instances([item.sentence for item in data], mentions)
    rows = model.decode(instances, engine.answer(instances.batch))
    return _stated_facts(
        [
            Labelled(
                item.sentence,
                [(entity["start"], entity["end"]) for entity in row["entities"]],
                [entity["type"] for entity in row["entities"]],
                [(link["head"], link["tail"], link["type"]) for link in row["relations"]],
            )
            for item, row in zip(data, rows, strict=True)
        ]
    )
