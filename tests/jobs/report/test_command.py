"""`amortilp report`."""

import json

from corpora import (
    assert_solved,
    report_of,
    run_here,
)


def test_report_says_which_shards_of_an_array_are_missing(capsys, solve, rows, out):
    assert solve("--shard", "1/3").status == 0
    partial = run_here(capsys, "report", out)
    assert partial.status == 1
    assert "a.parquet: not finished" in partial.stdout and "b.parquet" not in partial.stdout
    assert solve("--shard", "2/3").status == solve("--shard", "3/3").status == 0
    whole = run_here(capsys, "report", out, "--json")
    assert whole.status == 0 and json.loads(whole.stdout) == report_of(out)
    assert_solved(out, rows)
