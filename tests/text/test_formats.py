from dataclasses import replace
from functools import partial

import pytest

from amortilp.text.formats import READERS, Reader
from amortilp.text.passage import Passage, Record
from amortilp_jobs import cli
from amortilp_jobs.output.parts import read_rows
from texts import news_sentences


def numbered_sentences(file):
    """A toy format, in which each line is the number of a sentence of the news."""
    for line in file.lines():
        sentence = news_sentences()[int(line.text)]
        passage = Passage(f"toy-{line.text}", line.number, sentence.text, sentence=sentence)
        yield Record(line.number, partial(replace, passage))


def test_a_new_reader_is_one_entry_of_the_table(tmp_path, monkeypatch):
    monkeypatch.setitem(READERS, "toy", Reader(numbered_sentences, (".toy",), parsed=True))
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.toy").write_text("0\n")
    folders = [str(tmp_path / name) for name in ("in", "out")]
    with pytest.raises(SystemExit) as stopped:
        cli.main(["annotate", *folders, "--task", "srl", "--workers", "1"])
    (row,) = read_rows(tmp_path / "out")
    assert (stopped.value.code, row["id"], row["frames"][0]["lemma"]) == (0, "toy-0", "kill")
