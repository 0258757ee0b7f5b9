import json
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pyarrow as pa
import pytest

from amortilp import InputError
from amortilp.model.activity import holds
from amortilp.model.structure import definition_of
from amortilp.tasks.srl import training
from amortilp.tasks.srl.candidates import candidates_for
from amortilp.tasks.srl.constraints import overlaps_of, structure_for
from amortilp.tasks.srl.propbank import read_propbank, read_verb_roles
from amortilp.tasks.srl.tree import Tree
from amortilp.text.sentence import Sentence
from task_fixtures import (
    OSWALD,
    annotate,
    load_task,
    new_engine,
    parsed,
    posed,
    propbank_text,
    roles_in,
)

# Each sentence in spaCy's style with Penn tags, then in Universal Dependencies with universal ones.
PASSIVE = (
    "Corn/NN/nsubjpass/2 was|be/VBD/auxpass/2 sold|sell/VBN/ROOT/-1 by/IN/agent/2 "
    "farmers/NNS/pobj/3 in/IN/prep/2 March/NNP/pobj/5 ././punct/2",
    "Corn/NOUN/nsubj:pass/2 was|be/AUX/aux:pass/2 sold|sell/VERB/root/-1 by/ADP/case/4 "
    "farmers/NOUN/obl:agent/2 in/ADP/case/6 March/PROPN/obl/2 ./PUNCT/punct/2",
)
COPULA = (
    "She/PRP/nsubj/1 is|be/VBZ/ROOT/-1 not/RB/neg/1 a/DT/det/4 doctor/NN/attr/1 ././punct/1",
    "She/PRON/nsubj/4 is|be/AUX/cop/4 not/PART/advmod/4 a/DET/det/4 doctor/NOUN/root/-1 "
    "./PUNCT/punct/4",
)
PLACE = (
    "Ada/NNP/nsubj/1 is|be/VBZ/ROOT/-1 in/IN/prep/1 the/DT/det/4 garden/NN/pobj/2",
    "Ada/PROPN/nsubj/4 is|be/AUX/cop/4 in/ADP/case/4 the/DET/det/4 garden/NOUN/root/-1",
)
LIST = (
    "We/PRP/nsubj/1 bought|buy/VBD/ROOT/-1 tea/NN/dobj/1 ,/,/punct/2 jam/NN/conj/2 and/CC/cc/4 "
    "rice/NN/conj/4",
    "We/PRON/nsubj/1 bought|buy/VERB/root/-1 tea/NOUN/obj/1 ,/PUNCT/punct/2 jam/NOUN/conj/2 "
    "and/CCONJ/cc/6 rice/NOUN/conj/2",
)
RELATIVE = (
    "The/DT/det/1 man/NN/nsubj/5 who/WP/nsubj/3 wrote|write/VBD/relcl/1 it/PRP/dobj/3 "
    "died|die/VBD/ROOT/-1",
    "The/DET/det/1 man/NOUN/nsubj/5 who/PRON/nsubj/3 wrote|write/VERB/acl:relcl/1 it/PRON/obj/3 "
    "died|die/VERB/root/-1",
)


@pytest.fixture(scope="module")
def shipped():
    return load_task("srl")


@pytest.fixture
def propbank(tmp_path):
    path = tmp_path / "train.jsonl"
    path.write_text(propbank_text())
    return path


def test_the_rows_allow_exactly_what_the_rules_do():
    labels = ("none", "ARG0", "ARG1", "ARG2", "ARGM-TMP", "C-ARG1", "R-ARG0", "R-ARG3")
    spans = [(0, 2), (1, 3), (2, 3), (5, 6)]
    structure = structure_for(labels, 4, overlaps_of(spans), frozenset(["ARG2"]))
    rows = definition_of(structure).rows
    firm = rows.take(np.flatnonzero(~structure.relax))
    for choice in product(range(len(labels)), repeat=4):
        roles = [labels[label] for label in choice]
        used = [span for span, label in zip(spans, choice, strict=True) if label]
        general = (
            all(a[1] <= b[0] for a, b in combinations(used, 2))
            and all(roles.count(core) <= 1 for core in ("ARG0", "ARG1", "ARG2"))
            and all(role[2:] in roles for role in roles if role.startswith("R-"))
            and all(role[2:] in roles[:i] for i, role in enumerate(roles) if role.startswith("C-"))
        )
        y = np.eye(len(labels), dtype=bool)[list(choice)].ravel()
        assert holds(firm, y) == general
        assert holds(rows, y) == (general and "ARG2" not in roles)


def test_overlaps_are_the_largest_sets_that_share_a_word():
    assert overlaps_of([(0, 6), (0, 2), (1, 2), (3, 5), (6, 7)]) == ((0, 1, 2), (0, 3))


@pytest.mark.parametrize("styles", [PASSIVE, COPULA, PLACE, LIST, RELATIVE])
def test_universal_trees_become_spacy_trees(styles):
    spacy, universal = parsed(styles[0]), parsed(styles[1], "pos")
    for tree in (Tree(spacy), Tree(universal)):
        assert (tree.heads, tree.deps) == (spacy.heads, spacy.deps)


@pytest.mark.parametrize(
    ("styles", "frames"),
    [
        (PASSIVE, {"sold": {"ARG1": "Corn", "ARG0": "by farmers", "ARGM-TMP": "in March"}}),
        (COPULA, {"is": {"ARG1": "She", "ARGM-NEG": "not", "ARG2": "a doctor"}}),
        (PLACE, {"is": {"ARG1": "Ada", "ARG2": "in the garden"}}),
        (LIST, {"bought": {"ARG0": "We", "ARG1": "tea , jam and rice"}}),
        (
            RELATIVE,
            {
                "wrote": {"ARG0": "The man", "R-ARG0": "who", "ARG1": "it"},
                "died": {"ARG1": "The man who wrote it"},
            },
        ),
    ],
)
def test_the_shipped_model_reads_both_styles(shipped, styles, frames):
    rows = annotate(shipped, [parsed(styles[0]), parsed(styles[1], "pos")])
    assert [roles_in(row) for row in rows] == [frames, frames]


def test_oswald_killed_kennedy(shipped):
    rained = parsed("Rain|rain/VB/ROOT/-1")
    rows = annotate(shipped, [rained, Sentence.from_words([]), parsed(OSWALD)])
    rows = pa.Table.from_pylist(rows, shipped.schema).to_pylist()
    expected = [{"Rain": {}}, {}, {"killed": {"ARG0": "Oswald", "ARG1": "Kennedy"}}]
    assert [roles_in(row) for row in rows] == expected
    assert annotate(shipped, []) == []


def test_no_candidate_holds_its_verb_in_any_tree():
    random = np.random.default_rng(0)
    labels = ["nsubj", "dobj", "obl", "case", "cop", "conj", "cc", "punct", "advmod", "acl"]
    for _ in range(200):
        order, heads = random.permutation(9), [-1] * 9
        for position in range(1, 9):
            heads[order[position]] = int(order[random.integers(position)])
        sentence = Sentence.from_words(
            random.choice(list('ab"()'), 9).tolist(),
            pos=random.choice(["VERB", "NOUN", "ADP", "PUNCT"], 9).tolist(),
            heads=heads,
            deps=random.choice(labels, 9).tolist(),
        )
        tree = Tree(sentence)
        assert tree.extents[tree.heads.index(-1)] == (0, 9)
        for verb in range(9):
            for (start, end), *_ in candidates_for(tree, verb, 2):
                assert 0 <= start < end <= verb or verb < start < end <= 9


def test_constraints_overrule_a_scorer(shipped):
    def scorer(parts, labels):
        assert {part.spans[0] for part in parts} == {(1, 2)}
        liked = {"ARG5": 9.0, "ARG0": 2.0, "ARG1": 1.0}
        return [[liked.get(label, 0) / part.spans[1][1] for label in labels] for part in parts]

    task = replace(shipped, scorer=scorer, labels=(*shipped.labels[:-1], "ARG5"))
    (bound,), (free,) = (
        annotate(replace(task, constrained=flag), [parsed(OSWALD)]) for flag in (True, False)
    )
    assert roles_in(bound) == {"killed": {"ARG0": "Oswald", "ARG1": "Kennedy"}}
    assert {argument["role"] for argument in free["frames"][0]["arguments"]} == {"ARG5"}


@pytest.mark.parametrize("flat", [True, False])
def test_every_verb_of_a_huge_sentence_gets_its_frame(shipped, flat):
    words = []
    for verb in range(1, 1200, 3):
        link = "ROOT/-1" if verb == 1 else f"conj/{1 if flat else verb - 3}"
        words += [f"we/PRP/nsubj/{verb}", f"ate|eat/VBD/{link}", f"figs/NNS/dobj/{verb}"]
    sentence = parsed(" ".join([*words, "in/IN/prep/1"]))
    (row,) = annotate(shipped, [sentence])
    assert len(row["frames"]) == 400
    assert roles_in(row) == {"ate": {"ARG0": "we", "ARG1": "figs"}}
    note = posed(shipped, [sentence]).questions[0].note
    assert ("over 24 dependents" if flat else "over 16 likely arguments") in note


def test_a_sentence_without_a_parse_is_noted(shipped):
    sentence = Sentence.from_words(["We", "ate"], tags=["PRP", "VBD"])
    assert "no dependency parse" in posed(shipped, [sentence]).questions[0].note


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tokens": "Ada broke it"}, "'tokens' is a list of strings"),
        ({"tags": ["NNP"]}, "1 items for 5 tokens"),
        ({"heads": [1, 0, 3, 1, 1]}, "must form a tree"),
        ({"heads": [2, 0, 4, 2, 5]}, "must form a tree"),
        ({"deps": None}, "a parse needs"),
        ({"propositions": [{"predicate": 5, "arguments": []}]}, "from 0 to 4"),
        ({"propositions": [{"predicate": 1, "arguments": [{"start": 2, "end": 2}]}]}, "'end'"),
        ({"propositions": [{"predicate": 1, "arguments": [{"start": 2, "end": 3}]}]}, "'role'"),
        (None, "not one JSON object"),
    ],
)
def test_a_bad_line_is_named(propbank, change, message):
    good = propbank_text().splitlines()[0]
    bad = json.dumps(json.loads(good) | change) if change else good[:40]
    propbank.write_text(f"{good}\n\n{bad}\n")
    with pytest.raises(InputError, match=f"train.jsonl, line 3: .*{message}"):
        read_propbank(propbank)


def test_a_table_of_verb_roles(tmp_path):
    path = tmp_path / "verb-roles.tsv"
    path.write_text('lemma\troles\r\nBreak\t"ARG0 ARG1"\r\n\r\nrain\tARG1\r\n', "utf-16")
    assert read_verb_roles(path) == {"break": {"ARG0", "ARG1"}, "rain": {"ARG1"}}
    for line in ("break\tagent", "break", "break,ARG0 ARG1"):
        path.write_text(line)
        with pytest.raises(InputError, match="line 1: write a lemma"):
            read_verb_roles(path)


def test_a_file_as_people_save_it(propbank):
    expected = read_propbank(propbank)
    text = propbank_text().replace('"start": 2', '"start": 2.0').replace("\n", "\r\n")
    propbank.write_bytes(text.encode("utf-8-sig"))
    assert read_propbank(propbank) == expected


def test_a_trained_model_is_saved_and_generalises(propbank, tmp_path):
    (tmp_path / "verb-roles.tsv").write_text("broke\tARG0\n")
    train, test = training.load(tmp_path)
    training.independent(train).save(tmp_path / "model")
    model = load_task("srl", tmp_path / "model")
    assert model.legal_roles == {"broke": ["ARG0", "ARG1"]}
    halved = [replace(item, frames={1: {(2, 4): "ARG1"}}) for item in test.sentences]
    with new_engine() as engine:
        assert training.evaluate(model, test, engine)["f1"] == 100
        figures = training.evaluate(model, replace(test, sentences=halved), engine)
    assert figures == pytest.approx({"f1": 200 / 3, "precision": 50, "recall": 100})


def test_examples_score_as_the_model_made_from_their_weights(propbank):
    data, _ = training.load(propbank, propbank)
    examples, finish = training.examples(data)
    weights = np.random.default_rng(0).normal(size=(examples[0].features.shape[1], 4))
    batch = posed(finish(weights), [item.sentence for item in data.sentences]).batch
    expected = [(e.features @ weights)[e.part, e.label] for e in examples]
    assert np.allclose(batch.scores, np.concatenate(expected), atol=1e-4)
    gold = np.array(examples[0].structure.names)[examples[0].gold]
    assert [name[3:] for name in gold if "none" not in name] == ["ARG0", "ARG1"]
