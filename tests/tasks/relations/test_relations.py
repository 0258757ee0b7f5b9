from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from amortilp import InputError
from amortilp.model.activity import holds
from amortilp.model.structure import definition_of
from amortilp.tasks.evaluation import hold_out
from amortilp.tasks.relations import training
from amortilp.tasks.relations.constraints import Ontology, RelationType, structure_for
from amortilp.tasks.relations.corp import read_corp
from amortilp.text.sentence import Sentence
from task_fixtures import (
    OSWALD,
    annotate,
    corp_sentence,
    corp_text,
    load_task,
    new_engine,
    parsed,
    posed,
    relations_in,
)

ONTOLOGY = Ontology(("Loc", "Org", "Peop"), (RelationType("In", ("Org", "Peop"), ("Loc",)),))


@pytest.fixture(scope="module")
def shipped():
    return load_task("relations")


@pytest.fixture
def corp(tmp_path):
    path = tmp_path / "people.corp"
    path.write_text(corp_text())
    return path


def test_the_rows_allow_exactly_the_well_typed_relations():
    rows = definition_of(structure_for(ONTOLOGY, 2)).rows
    for first, second, link in product(range(3), repeat=3):
        y = np.eye(3, dtype=bool)[[first, second, link]].ravel()
        head, tail = (second, first) if link == 2 else (first, second)
        assert holds(rows, y) == (link == 0 or (head != 0 and tail == 0))


def test_rows_that_leave_the_first_four_entities_are_marked_relax():
    structure = structure_for(ONTOLOGY, 6)
    for row, relax in zip(structure.A.toarray(), structure.relax, strict=True):
        groups = {structure.names[v].partition("=")[0] for v in np.flatnonzero(row)}
        sides = {int(name[1:]) < 4 for group in groups for name in group.split(",")}
        assert relax == (len(groups) > 1 and len(sides) > 1)
    assert structure.relax.any()


def test_oswald_killed_kennedy(shipped):
    universal = "Oswald/PROPN/nsubj/1 killed/VERB/root/-1 Kennedy/PROPN/obj/1 ./PUNCT/punct/1"
    rows = annotate(shipped, [parsed(OSWALD), parsed(universal, "pos")])
    for row in pa.Table.from_pylist(rows, shipped.schema).to_pylist():
        entities = [(e["type"], e["start_char"], e["end_char"]) for e in row["entities"]]
        assert entities == [("Peop", 0, 6), ("Peop", 14, 21)]
        assert relations_in(row) == [("Oswald", "Kill", "Kennedy")]


def test_sentences_without_names_have_no_instance(shipped):
    plain = Sentence.from_words(["it", "rained", "."], tags=["PRP", "VBD", "."])
    sentences = [plain, Sentence.from_words([]), parsed(OSWALD), plain]
    assert posed(shipped, sentences).sentence_index.tolist() == [2]
    assert [len(row["entities"]) for row in annotate(shipped, sentences)] == [0, 0, 2, 0]
    assert annotate(shipped, []) == []


def test_constraints_overrule_a_scorer(shipped):
    def scorer(parts, labels):
        liked = {"Loc": 1.0, "Peop": 0.9, "Kill:reversed": 1.0}
        return [[liked.get(label, 0) for label in labels] for _ in parts]

    task = replace(shipped, scorer=scorer)
    (bound,), (free,) = (
        annotate(replace(task, constrained=flag), [parsed(OSWALD)]) for flag in (True, False)
    )
    assert [entity["type"] for entity in bound["entities"]] == ["Peop", "Peop"]
    assert [entity["type"] for entity in free["entities"]] == ["Loc", "Loc"]
    assert relations_in(bound) == relations_in(free) == [("Kennedy", "Kill", "Oswald")]


@pytest.mark.parametrize(("n_clauses", "n_instances"), [(50, 1), (150, 3)])
def test_a_sentence_with_very_many_names_keeps_them_all(shipped, n_clauses, n_instances):
    words, tags = ["Oswald", "killed", "Kennedy", ";"], ["NNP", "VBD", "NNP", ":"]
    sentence = Sentence.from_words(words * n_clauses, tags=tags * n_clauses)
    instances = posed(shipped, [sentence])
    assert len(instances.batch) == n_instances
    assert instances.questions[0].note.startswith(f"{2 * n_clauses} names")
    (row,) = annotate(shipped, [sentence])
    assert [entity["start"] for entity in row["entities"]] == list(range(0, len(sentence), 2))
    last = {"head": 2 * n_clauses - 2, "tail": 2 * n_clauses - 1, "type": "Kill"}
    assert any(last.items() <= link.items() for link in row["relations"])


def test_words_are_read_as_a_tokenizer_gives_them(tmp_path):
    rows = [
        ("O", "``", "`"),
        ("O", "``", "`"),
        ("Peop", "NNP/NNP/,", "Ada/Quill/,"),
        ("O", "-LRB-", "-LRB-"),
        ("O", "JJ", "Garth-born"),
        ("O", ",", "COMMA"),
        ("O", "CC", "and/or"),
        ("Loc", "NNP", "Elmton."),
    ]
    (tmp_path / "a.corp").write_text(corp_sentence(7, rows, "2\t7\tLive_In"))
    (item,) = read_corp(tmp_path / "a.corp")
    assert item.sentence.text == '" Ada Quill , ( Garth - born , and/or Elmton .'
    assert (item.mentions, item.relations) == ([(1, 3), (10, 11)], [(0, 1, "Live_In")])


@pytest.mark.parametrize(
    ("encoding", "old", "new"),
    [("utf-16", "\n", "\r\n"), ("utf-8-sig", "\t", "  "), ("utf-8", "\n", "\t\t\n")],
)
def test_a_file_as_people_save_it(corp, encoding, old, new):
    expected = read_corp(corp)
    corp.write_bytes(corp_text().replace(old, new).encode(encoding))
    assert read_corp(corp) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0\t1\tKill", "must join two entities"),
        ("0\t9\tKill", "must join two entities"),
        ("a\t2\tKill", "number of a row"),
        ("0\tO\t3", "number of a row"),
        ("0,O,4,O,NN,x,O,O,O", "9 columns"),
        ("0\tO\t3\tO\tNN\tx\tO\tO\tO", "two rows numbered 3"),
    ],
)
def test_a_bad_line_is_named(corp, line, message):
    corp.write_text("\n".join([*corp_text().splitlines()[:4], line]))
    with pytest.raises(InputError, match=f"people.corp, line 5: .*{message}"):
        read_corp(corp)


def test_repeats_stay_on_one_side_of_the_split(corp):
    data = read_corp(corp)
    train, test = ({i.sentence.text for i in side} for side in hold_out(data + data[::-1]))
    assert test == {item.sentence.text for item in training.load(corp.parent)[1]}
    assert train and test and not train & test


def test_a_trained_model_is_saved_and_generalises(corp, tmp_path):
    train, test = training.load(corp)
    model = training.independent(train)
    assert model.ontology.relations == (RelationType("Live_In", ("Peop",), ("Loc",)),)
    model.save(tmp_path / "model")
    with new_engine() as engine:
        figures = training.evaluate(load_task("relations", tmp_path / "model"), test, engine)
        unrelated = [replace(item, relations=[]) for item in test]
        assert training.evaluate(model, unrelated, engine)["relation_f1"] == 0
    assert set(figures.values()) == {100}


def test_examples_score_as_the_model_made_from_their_weights(corp):
    data = read_corp(corp)
    examples, finish = training.examples(data)
    weights = np.random.default_rng(0).normal(size=(examples[0].features.shape[1], 5))
    batch = posed(finish(weights), [i.sentence for i in data], [i.mentions for i in data]).batch
    expected = [(e.features @ weights)[e.part, e.label] for e in examples]
    assert np.allclose(batch.scores, np.concatenate(expected), atol=1e-4)
    gold = np.array(examples[1].structure.names)[examples[1].gold]
    assert gold.tolist() == ["e0=Loc", "e1=Peop", "e0,e1=Live_In:reversed"]
