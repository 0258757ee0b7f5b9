"""Train and evaluate models of semantic roles."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from amortilp.arrays import Floats, offsets_of
from amortilp.errors import InputError
from amortilp.learn.example import Example
from amortilp.tasks.evaluation import data_files, f1, hold_out
from amortilp.tasks.linear import Classifier, Tuning, Vocabulary, index_features, train_classifier
from amortilp.tasks.srl.constraints import NONE, is_core
from amortilp.tasks.srl.propbank import Labelled, read_propbank, read_verb_roles
from amortilp.tasks.srl.task import (
    Predicate,
    RoleTask,
    features_of_roles,
    features_of_spans,
    identify,
    predicates_of,
)
from amortilp.tasks.srl.tree import Tree

if TYPE_CHECKING:
    from amortilp.engine.engine import Engine

IDENTIFIER = Tuning(epochs=3, rate=0.1, min_count=5)
ROLES = Tuning(epochs=20, rate=0.1, dropout=0.5, min_count=3, smallest=0.04, boost=0.5)

VERB_ROLES = "verb-roles.tsv"
RAREST_ROLE = 1 / 4000
"""A role with a smaller share of the arguments cannot be learned, and gets no label."""


@dataclass(frozen=True)
class Data:
    """Labelled sentences, and the core roles that a lexicon allows each lemma."""

    sentences: Sequence[Labelled]
    verb_roles: Mapping[str, set[str]]

    def __len__(self) -> int:
        return len(self.sentences)


def load(path: str | Path, test_path: str | Path | None = None) -> tuple[Data, Data]:
    """Training and test sentences. Without a test file, a fixed fifth is held out."""
    train_file, test_file = data_files(path, ".jsonl")
    lexicon = Path(train_file).with_name(VERB_ROLES)
    verb_roles = read_verb_roles(lexicon) if lexicon.is_file() else {}
    data, test_path = read_propbank(train_file), test_path or test_file
    train, test = (data, read_propbank(test_path)) if test_path else hold_out(data)
    if not any(any(item.frames.values()) for item in train):
        raise InputError(f"{train_file} leaves no verb's argument to train on; give more sentences")
    return Data(train, verb_roles), Data(test, verb_roles)


def independent(data: Data, seed: int = 0) -> RoleTask:
    """Two logistic regressions that know nothing of the constraints."""
    model, predicates = _first_stage(data, seed)
    gold = _gold_labels(model.labels, data, predicates)
    roles = train_classifier(features_of_roles(predicates), gold, len(model.labels), ROLES, seed)
    return replace(model, roles=roles, softmax=True)


def examples(data: Data, seed: int = 0) -> tuple[list[Example], Callable[[Floats], RoleTask]]:
    """An example for each verb with candidates, and the function from weights to a model."""
    model, predicates = _first_stage(data, seed)
    vocabulary, features = index_features(features_of_roles(predicates), ROLES.min_count)
    gold = np.eye(len(model.labels), dtype=np.bool_)[_gold_labels(model.labels, data, predicates)]
    rows = pairwise(offsets_of([len(predicate.candidates) for predicate in predicates]))
    built = [
        Example(model.structure_of(predicate), features[start:end], gold=gold[start:end])
        for predicate, (start, end) in zip(predicates, rows, strict=True)
    ]
    return built, lambda weights: replace(model, roles=Classifier.pruned(vocabulary, weights))


def evaluate(model: RoleTask, data: Data, engine: "Engine") -> dict[str, float]:
    """With the verbs given. An argument is right if both its span and its role are."""
    items = data.sentences
    instances = model.instances([item.sentence for item in items], [[*i.frames] for i in items])
    found = {
        (index, frame["start"], (argument["start"], argument["end"]), argument["role"])
        for index, row in enumerate(model.decode(instances, engine.answer(instances.batch)))
        for frame in row["frames"]
        for argument in frame["arguments"]
    }
    gold = {
        (index, verb, span, role)
        for index, item in enumerate(items)
        for verb, arguments in item.frames.items()
        for span, role in arguments.items()
    }
    return {
        "f1": f1(found, gold),
        "precision": 100 * len(found & gold) / max(len(found), 1),
        "recall": 100 * len(found & gold) / max(len(gold), 1),
    }


def _first_stage(data: Data, seed: int) -> tuple[RoleTask, list[Predicate]]:
    """A model that lacks only its role weights, and the verbs that its identifier leaves."""
    items = data.sentences
    trees = [Tree(item.sentence) for item in items]
    predicates = predicates_of(trees, [item.frames for item in items])
    is_argument = [role != NONE for role in _gold_roles(data, predicates)]
    if not any(is_argument):
        raise InputError("no argument is a phrase of its sentence's parse; check starts and ends")
    identifier = train_classifier(features_of_spans(predicates), is_argument, 2, IDENTIFIER, seed)
    labels = _labels(data)
    untrained = Classifier(Vocabulary([]), np.zeros((0, len(labels)), np.float32))
    model = RoleTask(labels, _legal_roles(data, trees), identifier, untrained, softmax=False)
    return model, [found for found in identify(identifier, predicates) if found.candidates]


def _labels(data: Data) -> tuple[str, ...]:
    frames = (frame for item in data.sentences for frame in item.frames.values())
    counts = Counter(role for frame in frames for role in frame.values() if role != NONE)
    fewest = RAREST_ROLE * counts.total()
    return (NONE, *sorted(role for role, count in counts.items() if count >= fewest))


def _legal_roles(data: Data, trees: Sequence[Tree]) -> dict[str, list[str]]:
    """The lexicon's roles for each of its lemmas, and any more that the data shows it with."""
    legal = {lemma: set(roles) for lemma, roles in data.verb_roles.items()}
    for item, tree in zip(data.sentences, trees, strict=True):
        for verb, frame in item.frames.items():
            if tree.lemmas[verb] in legal:
                legal[tree.lemmas[verb]].update(filter(is_core, frame.values()))
    return {lemma: sorted(roles) for lemma, roles in sorted(legal.items())}


def _gold_roles(data: Data, predicates: Sequence[Predicate]) -> list[str]:
    return [
        data.sentences[p.sentence_index].frames[p.verb.word].get(candidate.span, NONE)
        for p in predicates
        for candidate in p.candidates
    ]


def _gold_labels(labels: Sequence[str], data: Data, predicates: Sequence[Predicate]) -> list[int]:
    numbers = {label: number for number, label in enumerate(labels)}
    return [numbers.get(role, 0) for role in _gold_roles(data, predicates)]
