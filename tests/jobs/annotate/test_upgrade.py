"""Outputs of release 1, which other models than today's made."""

import json
import shutil

import pytest

from amortilp.tasks.loading import SHIPPED
from amortilp_jobs.output.parts import read_rows
from annotating import annotate
from texts import NEWS

OLD = NEWS.with_name("annotated-by-release-1")


@pytest.fixture(params=[("srl", "parquet"), ("relations", "jsonl")])
def again(request, tmp_path, monkeypatch):
    """Runs release 1's command on a copy of its output, with the file that it read."""
    task, format = request.param
    monkeypatch.chdir(tmp_path)
    shutil.copytree(OLD / task, "out")
    shutil.copy(NEWS, "news.conllu")
    manifest = tmp_path / "out/_manifest.json"
    moved = {"input": str(tmp_path / "news.conllu")}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | moved))

    def again(*flags):
        return annotate("news.conllu", "out", "--format", format, *flags, task=task)

    again.task, again.rows = task, list(read_rows("out"))
    return again


def test_an_incomplete_output_names_the_ways_on(again, tmp_path, capsys):
    next((tmp_path / "out").glob("news*")).unlink()
    before = {path: path.read_bytes() for path in (tmp_path / "out").glob("*.json")}
    assert again() == 2
    assert {"--redo", "release-1"} <= set(capsys.readouterr().err.split())
    assert before == {path: path.read_bytes() for path in before}
    assert again("--model", "release-1") == 0
    assert list(read_rows("out")) == again.rows

    (part,) = (tmp_path / "out").glob("news*")
    made = part.stat().st_mtime_ns
    assert again() == again("--model", SHIPPED / "release-1" / again.task) == 0
    assert again("--forbid-below", "-9") == 2
    assert part.stat().st_mtime_ns == made

    assert again("--redo") == again() == 0
    assert "probability" in str(list(read_rows("out")))


def test_a_slip_does_not_lose_the_way_back(again, tmp_path):
    (tmp_path / "mine.py").write_text("def score(choices, labels): return None\n")
    assert again("--model", "release-1") == again("--scorer", "mine.py:score") == 0
    assert again() == 2
    assert again("--model", "release-1") == 0
    assert list(read_rows("out")) == again.rows
    assert json.loads((tmp_path / "out/_report.json").read_text())["run"]["parts_written"] == 0
