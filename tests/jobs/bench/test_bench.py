import json

import numpy as np
import pandas as pd
import pytest

from amortilp import CorpusWriter
from amortilp_jobs.bench import peers
from amortilp_jobs.cli import main
from oracle import INF, problem_of

GROUPS = [(1, {0: 1, 1: 1, 2: 1}, 1), (1, {3: 1, 4: 1, 5: 1}, 1), (-INF, {0: 1, 3: 1}, 1)]
STRUCTURES = [
    problem_of(6, GROUPS, relax=np.array([False, False, True])).structure,
    problem_of(6, [(7, dict(enumerate([2, 3, 4, 5, 6, 7])), 12)], sense="min").structure,
]


@pytest.fixture
def corpus(tmp_path):
    rng = np.random.default_rng(0)
    scores = rng.random((40, 6))
    scores[0, 1], scores[2, 0] = -INF, np.nan
    with CorpusWriter(tmp_path / "corpus") as writer:
        writer.add(range(40), STRUCTURES * 20, scores)
    return tmp_path / "corpus"


def bench(corpus, out, *options):
    with pytest.raises(SystemExit) as ended:
        main(["bench", str(corpus), "--out", str(out), "--seconds", "0.2", *options])
    return ended.value.code


def test_it_times_every_method_and_they_agree(corpus, tmp_path, capsys):
    assert bench(corpus, tmp_path / "out", "--solver", "highs") == 0
    results = json.loads((tmp_path / "out" / "bench.json").read_text())
    methods = {method["method"]: method for method in results["methods"]}
    compared = {name for name, method in methods.items() if method["disagreements"] == 0}
    assert compared >= {
        *("auto, cbc", "none, cbc", "none, highs", "margin + decompose, highs", "theorem1, highs"),
        *("NumPy local best, then the warm loop", "warm HiGHS LP loop", "HiGHS MIP"),
        *("PuLP with CBC", "auto, highs, again on the same cache"),
    }
    printed = capsys.readouterr().out
    assert all(name in printed for name in methods)
    assert "From cache" in printed
    assert [row["variables"] for row in results["by_size"]] == [6]
    assert len(list((tmp_path / "out").glob("*.png"))) == 4


def test_a_wrong_objective_is_reported(corpus, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(peers.HighsMip, "solve", lambda self, scores, allowed: scores > INF)
    assert bench(corpus, tmp_path / "out", "--skip", "cache", "--skip", "none", "--limit", "9") == 1
    printed = capsys.readouterr().out
    assert "DIFFER, " in next(line for line in printed.splitlines() if line.startswith("HiGHS MIP"))
    assert '"All" is the first 9' in printed


def test_other_column_names_and_a_row_of_the_wrong_length(corpus, tmp_path):
    (shard,) = corpus.glob("*.parquet")
    rows = pd.read_parquet(shard).rename(columns={"id": "doc"})
    rows.at[1, "scores"] = np.zeros(2)
    rows.to_parquet(shard)
    skip = ["--skip", "cache", "--skip", "none", "--skip", "peers"]
    assert bench(corpus, tmp_path / "out", "--id-column", "doc", *skip) == 0
    assert json.loads((tmp_path / "out" / "bench.json").read_text())["instances"] <= 39


def test_a_folder_of_other_files_is_refused(corpus, capsys):
    assert bench(corpus, corpus) == 2
    assert "not a benchmark's" in capsys.readouterr().err
