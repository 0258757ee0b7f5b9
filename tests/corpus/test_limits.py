"""Corpora that would take more time or memory than their size suggests."""

import resource
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from commands import AMORTILP
from corpora import (
    answers_in,
    constraint_columns,
    instances,
    solve_here,
    write,
    write_corpus,
    write_structures,
)


def solve_within_2_5_gb(corpus, out):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2_500_000_000, 2_500_000_000))

    command = [*AMORTILP, "solve", corpus, out, "--workers", "1"]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)


def test_huge_structures_are_not_prepared_for_rows_that_are_invalid(tmp_path):
    huge = [constraint_columns("pick") | {"structure": n, "n_vars": 10**6 - n} for n in range(2000)]
    write_structures(tmp_path / "in", huge)
    rows = [{"id": n, "structure": n, "scores": [1.0]} for n in range(2000)]
    write(tmp_path / "in" / "named.parquet", rows)
    write(tmp_path / "in" / "carried.parquet", [a | b for a, b in zip(rows, huge, strict=True)])
    ended = solve_within_2_5_gb(tmp_path / "in", tmp_path / "out")
    assert ended.returncode == 1 and "4,000 invalid" in ended.stdout
    assert all("there are 1 scores" in row["error"] for row in answers_in(tmp_path / "out"))


@pytest.mark.parametrize(
    "error",
    [
        pa.ArrowMemoryError("realloc of size 4294967296 failed"),
        OSError("Couldn't deserialize thrift: std::bad_alloc"),
        OSError("ZSTD decompression failed: Allocation error : not enough memory"),
    ],
)
def test_running_out_of_memory_is_not_called_damage(capsys, monkeypatch, tmp_path, error):
    write_corpus(tmp_path / "in", a=instances(3))
    batches = pq.ParquetFile.iter_batches

    def starved(file, *arguments, **options):
        if "scores" in file.schema_arrow.names:
            raise error
        return batches(file, *arguments, **options)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", starved)
    ended = solve_here(capsys, tmp_path / "in", tmp_path / "out")
    assert ended.status == 1 and "memory ran out" in ended.stdout
    assert "damaged" not in ended.text and "remove" not in ended.text
