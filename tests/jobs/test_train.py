import json
from pathlib import Path

import numpy as np
import pytest

from amortilp import InputError, MultiLabelModel
from amortilp_jobs import cli
from amortilp_jobs.output.parts import read_rows
from texts import NEWS, news_sentences

FIXTURES = Path(__file__).parent.parent / "fixtures"


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        cli.main([str(argument) for argument in arguments])
    return stopped.value.code


def train(data, model, *options):
    return run("train", data, model, "--task", "multilabel", *options)


def report_of(model):
    return json.loads((model / "_report.json").read_text())


@pytest.fixture
def data(tmp_path):
    """Each of three labels is present when its own feature is positive."""
    lines = [
        ",".join(map(str, np.flatnonzero(row > 0)))
        + "".join(f" {index}:{value:.3f}" for index, value in enumerate(row, 1))
        for row in np.random.default_rng(0).normal(size=(80, 3))
    ]
    path = tmp_path / "data.svm"
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    "options",
    [
        ["--epsilon", "adaptive"],
        ["--epsilon", "0.1", "--scheme", "theorem1"],
        ["--learner", "perceptron", "--epochs", "4"],
        ["--learner", "independent"],
    ],
)
def test_trains_a_multilabel_model(data, tmp_path, capsys, options):
    folder = tmp_path / "models" / "new"
    assert train(data, folder, *options) == 0
    report = report_of(folder)
    assert report.keys() >= {"instances", "solver_instances", "primal_objective", "duality_gap"}
    assert report["instances"] == 64 * report.get("epochs", 0)
    assert report["f1"] > 85
    assert f"f1 {report['f1']:.1f}" in capsys.readouterr().out
    model = MultiLabelModel.load(folder)
    assert model.predict([[2, -2, 2], [-2, 2, -2]]).tolist() == [[1, 0, 1], [0, 1, 0]]
    assert model.predict(data).shape == (80, 3)


def annotated_by_own_model(tmp_path, task, learner, text):
    """The first sentence of NEWS, annotated by a model trained on `text`."""
    data, model, out = tmp_path / "data", tmp_path / "model", tmp_path / "out"
    data.write_text(text)
    assert run("train", data, model, "--task", task, "--learner", learner, "--test", data) == 0
    assert report_of(model)["f1"] == 100
    assert run("annotate", NEWS, out, "--task", task, "--model", model, "--workers", 1) == 0
    return next(read_rows(out))


@pytest.mark.parametrize("learner", ["dcd", "perceptron", "independent"])
def test_annotate_uses_a_trained_relation_model(tmp_path, learner):
    rows = ["Agent 0 O NNP Oswald", "O 1 O VBD killed", "Target 2 O NNP Kennedy", "O 3 O . ."]
    text = "".join(
        "".join(f"{number} {row} O O O\n" for row in rows) + "\n2 0 VictimOf\n\n"
        for number in range(30)
    )
    row = annotated_by_own_model(tmp_path, "relations", learner, text.replace(" ", "\t"))
    assert [entity["type"] for entity in row["entities"]] == ["Agent", "Target"]
    assert [(r["type"], r["head_text"]) for r in row["relations"]] == [("VictimOf", "Kennedy")]


@pytest.mark.parametrize("learner", ["dcd", "perceptron", "independent"])
def test_annotate_uses_a_trained_role_model(tmp_path, learner):
    sentence = news_sentences()[0]
    arguments = [{"start": 0, "end": 1, "role": "ARG3"}, {"start": 2, "end": 3, "role": "ARG4"}]
    record = {key: list(getattr(sentence, key)) for key in ("lemmas", "tags", "heads", "deps")}
    record["tokens"] = list(sentence.words)
    record["propositions"] = [{"predicate": 1, "arguments": arguments}]
    row = annotated_by_own_model(tmp_path, "srl", learner, (json.dumps(record) + "\n") * 30)
    roles = {argument["role"]: argument["text"] for argument in row["frames"][0]["arguments"]}
    assert roles == {"ARG3": "Oswald", "ARG4": "Kennedy"}


def test_pairwise_terms_overrule_the_labels_own_scores():
    own, bias, pairs = [[1, -0.5, 0.8]], [[0, 0, 0]], [[0, 1, -2], [0, 0, 0], [0, 0, 0]]
    model = MultiLabelModel(("x",), ("a", "b", "c"), np.array(own + bias + pairs, float))
    assert model.predict([[1], [10]]).tolist() == [[1, 1, 0], [1, 0, 1]]


def test_retraining_replaces_only_the_model(data, tmp_path):
    folder = tmp_path / "model"
    assert train(data, folder, "--learner", "independent") == 0
    (folder / "notes.txt").write_text("mine")
    assert train(data, folder) == 0
    assert report_of(folder)["duality_gap"] <= 0.001
    assert (folder / "notes.txt").read_text() == "mine"
    assert len(list(folder.iterdir())) == 4


@pytest.mark.parametrize("name", ["model.json", "arrays.npz", "_report.json", "thesis.tex"])
def test_refuses_a_folder_of_other_files(data, tmp_path, capsys, name):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / name).write_text('{"format": 1}')
    assert train(data, folder) == 2
    assert "give a new or empty folder" in capsys.readouterr().err
    assert {p.name: p.read_text() for p in folder.iterdir()} == {name: '{"format": 1}'}
    assert train(data, folder / name) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--learner", "crf"], "unknown learner"),
        (["--task", "parsing"], "unknown task"),
        (["--epsilon", "lots"], "'adaptive'"),
        (["--learner", "perceptron", "--C", "1"], "--C does not apply"),
        (["--gap", "5"], "between 0 and 1"),
        (["--test", "absent.svm"], "absent.svm"),
    ],
)
def test_refuses_bad_options_before_any_work(data, tmp_path, capsys, options, message):
    assert train(data, tmp_path / "model", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_opens_a_version_1_model():
    model = MultiLabelModel.load(FIXTURES / "multilabel-v1")
    assert model.label_names == ("0", "1", "2")
    assert model.predict([[1], [-1]]).tolist() == [[1, 1, 0], [0, 0, 1]]
    with pytest.raises(InputError, match="X has 2 features"):
        model.predict([[1, 2]])


def test_refuses_a_url_for_the_model(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert train(data, "memory://models/new") == 2
    assert "give a local folder" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [data]


def test_reports_no_f1_on_no_sentences(tmp_path, capsys):
    (tmp_path / "a.corp").write_text("1\tPeop\t0\tO\tNNP\tOswald\tO\tO\tO\n")
    assert run("train", tmp_path / "a.corp", tmp_path / "model", "--task", "relations") == 2
    assert "give --test" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "values"), [("", ""), ("@attribute a {0,1}\n@attribute b {0,1}\n", ",?,?")]
)
def test_predicts_an_arff_file_whose_labels_are_unknown(tmp_path, caplog, labels, values):
    path = tmp_path / "new.arff"
    path.write_text(f"@relation r\n@attribute x real\n{labels}@data\n1{values}\n-1{values}\n")
    model = MultiLabelModel(("x",), ("a", "b"), np.array([[1, -1]] + [[0, 0]] * 3, float))
    assert model.predict(path).tolist() == [[1, 0], [0, 1]]
    assert not caplog.text


def test_a_deeply_nested_model_is_damaged_and_is_not_replaced(data, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.json").write_text("[" * 200_000)
    with pytest.raises(InputError, match=r"model\.json is damaged"):
        MultiLabelModel.load(tmp_path / "model")
    assert train(data, tmp_path / "model") == 2
