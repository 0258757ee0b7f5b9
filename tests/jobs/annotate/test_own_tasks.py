import json

import pyarrow as pa
import pyarrow.parquet as pq

from amortilp import Builder, Question, TextTask
from amortilp.tasks import table
from amortilp_jobs.annotate import plan
from amortilp_jobs.output.parts import read_rows
from annotating import annotate, blocks_of, run
from texts import NEWS


def test_the_task_in_the_docs_runs_on_two_workers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(plan, "EXCERPT_BYTES", 2000)
    (source,) = blocks_of("your-own-task.md", "python")
    assert source.count("\n") < 60
    code, text, out = tmp_path / "phrases.py", tmp_path / "text", tmp_path / "out"
    code.write_text(source)
    text.mkdir()
    for number in range(4):
        (text / f"{number}.conllu").write_bytes(NEWS.read_bytes())

    def run_it(workers=1):
        assert annotate(text, out, task=f"{code}:KeyPhrases", workers=workers) == 0
        return json.loads((out / "_report.json").read_text())["run"]

    assert run_it(workers=2)["workers"] == 2
    rows = list(read_rows(out))
    assert len(rows) == 20 and [p["text"] for p in rows[0]["phrases"]] == ["Oswald", "Kennedy"]
    assert run_it()["parts_written"] == 0
    assert run("show", out) == 0
    assert "[Oswald key] killed [Kennedy key]." in capsys.readouterr().out
    assert run("export", out, tmp_path / "tables") == 0
    assert pq.read_table(tmp_path / "tables/phrases.parquet")["start_char"].to_pylist()[:3] == [
        0,
        14,
        23,
    ]

    code.write_text(source.replace("at_most(2,", "at_most(1,"))
    assert run_it()["parts_kept"] == 0
    assert [phrase["text"] for phrase in next(read_rows(out))["phrases"]] == ["Kennedy"]


class Longest(TextTask):
    schema = pa.schema({"longest": pa.string()})

    def pose(self, sentences):
        for sentence in sentences:
            builder = Builder()
            builder.labels("word", [str(i) for i in range(len(sentence))])
            yield Question([(builder.build(), list(map(len, sentence.words)))])

    def decode(self, sentence, question, solutions):
        return {"longest": sentence.words[solutions[0][0]]}


def test_a_task_is_one_entry_in_the_table(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(table, "Longest", Longest, raising=False)
    monkeypatch.setitem(table.TASKS, "longest", {"annotating": "amortilp.tasks.table:Longest"})
    assert annotate(NEWS, tmp_path, "--task", "srl", task="longest") == 0
    row = next(read_rows(tmp_path))
    assert (row["longest"], row["frames"][0]["text"]) == ("Kennedy", "killed")
    assert run("show", tmp_path) == 0
    assert "  longest: Kennedy\n" in capsys.readouterr().out


def test_what_is_no_task_is_refused(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("import amortilp\nclass Half(amortilp.TextTask): ...\n")
    assert annotate(NEWS, tmp_path / "out", task=f"{tmp_path}/mine.py:Half") == 2
    assert "defines pose and decode" in capsys.readouterr().err
    assert annotate(NEWS, tmp_path / "out", task="multilabel") == 2
    assert "choose from srl, relations, FILE.py:CLASS" in capsys.readouterr().err
