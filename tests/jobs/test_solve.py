"""`amortilp solve` and `amortilp report`: the output, resuming, and what is refused."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortilp import AuditError
from amortilp.engine.engine import Engine
from amortilp.files.location import Location
from amortilp_jobs.runner import caches
from amortilp_jobs.runner.settings import RunSettings, Share
from commands import AMORTILP, FaultyCbc, started
from corpora import (
    answers_in,
    assert_optimal,
    assert_refused,
    assert_solved,
    constraint_columns,
    instances,
    parts_of,
    report_of,
    run_here,
    solve_here,
    write,
    write_corpus,
    write_structures,
)

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "solve-v1"


@pytest.fixture
def corpus(tmp_path):
    return tmp_path / "corpus"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def rows(corpus):
    return write_corpus(corpus, **{name: instances(12, name) for name in "abc"})


@pytest.fixture
def solve(capsys, corpus, out):
    return lambda *flags: solve_here(capsys, corpus, out, *flags)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_output_has_the_contracts_columns_and_every_tool_reads_it(solve, rows, out):
    ended = solve()
    assert ended.status == 0
    assert "36 optimal" in ended.stdout and "Proved by" in ended.stdout
    assert_solved(out, rows)
    frame = pd.read_parquet(out)
    assert list(frame.id) == [row["id"] for row in rows]
    assert list(frame.columns) == [
        *("id", "structure", "status", "selected", "objective"),
        *("selected_names", "loss_bound", "source", "error"),
    ]
    assert len(pl.read_parquet(out / "*.parquet")) == 36
    assert duckdb.sql(f"select count(*) from '{out}/*.parquet'").fetchall() == [(36,)]
    report = report_of(out)
    assert report["by_source"] == frame.source.value_counts().to_dict()
    assert report["by_status"] == {"optimal": 36} and report["complete"]
    assert pq.read_metadata(parts_of(out)[0]).metadata[b"amortilp.format"] == b"1"


def test_bad_rows_are_marked_and_the_rest_solved(solve, corpus, out):
    bad = [
        ("pick", [1.0, 2.0], "2 scores"),
        ("pick", [1.0, float("nan"), 2.0], "NaN"),
        ("pick", [1.0, None, 2.0], "null"),
        ("pick", [1.0, float("inf"), 2.0], "inf"),
        ("pick", None, "null"),
        ("[bold]\x1b[31m", [1.0], "unknown structure"),
        (None, [1.0], "null"),
    ]
    good = instances(3)
    given = [{"id": "bad", "structure": name, "scores": scores} for name, scores, _ in bad]
    masked = {"id": None, "structure": "pick", "scores": [-float("inf")] * 3}
    write_corpus(corpus, a=[*given, *good, masked], b=given[-1:])
    ended = solve()
    assert ended.status == 1
    answers = answers_in(out)
    for answer, (_, _, reason) in zip(answers, bad, strict=False):
        assert (answer["status"], answer["selected"], answer["source"]) == ("invalid", None, None)
        assert reason in answer["error"]
    for answer, row in zip(answers[7:], good, strict=False):
        assert_optimal(answer, row)
    assert [answer["status"] for answer in answers[10:]] == ["infeasible", "invalid"]
    assert "a.parquet, row 5" in ended.stdout
    assert "[bold]" in ended.stdout and "\x1b" not in ended.text


def test_names_are_listed_where_a_structure_has_them(solve, corpus, out):
    write(corpus / "a.parquet", [*instances(4, names=["pack", "pick"]), {"id": "bad"}])
    names = {"pack": None, "pick": ["red", "grün", "blue"]}
    write_structures(
        corpus, [{"structure": s, **constraint_columns(s), "names": n} for s, n in names.items()]
    )
    solve()
    for answer in answers_in(out):
        known = names.get(answer["structure"])
        assert answer["selected_names"] == (known and [known[i] for i in answer["selected"]])


def test_a_finished_job_is_not_done_again(solve, rows, out):
    solve()
    before = {part: part.stat().st_mtime_ns for part in parts_of(out)}
    assert solve("--time-limit", 5, "--cache", "memory").status == 0
    assert {part: part.stat().st_mtime_ns for part in parts_of(out)} == before
    assert_solved(out, rows)


def test_only_a_stricter_audit_does_parts_again(solve, rows, out):
    written = []
    for fraction in (0.1, 1, 0):
        assert solve("--audit", fraction).status == 0
        written.append(report_of(out)["run"]["parts_written"])
    assert written == [3, 3, 0]
    assert report_of(out)["audited"] == 36 - report_of(out)["solver_instances"]


def test_scores_changed_behind_an_unchanged_size_and_date_are_solved_anew(solve, corpus, out):
    shard, plain = corpus / "a.parquet", {"compression": "none", "use_dictionary": False}
    rows = write_corpus(corpus, b=instances(3, "b")) + instances(30, "a")
    write(shard, rows[3:], **plain)
    solve()
    before = shard.stat()
    rows[3:] = [{**row, "scores": row["scores"][::-1]} for row in rows[3:]]
    write(shard, rows[3:], **plain)
    os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shard.stat().st_size == before.st_size
    assert "Moved 1 part " in solve().stdout
    assert_solved(out, rows)


def test_shards_added_removed_and_broken_leave_no_stale_rows(solve, rows, corpus, out):
    solve()
    (corpus / "a.parquet").unlink()
    (corpus / "b.parquet").write_bytes(b"PAR1")
    added = write_corpus(corpus, d=instances(4, "d"))
    assert solve().status == 1
    assert_solved(out, rows[24:] + added)
    assert report_of(out)["run"]["parts_kept"] == 1


def test_changed_structures_options_or_ranges_make_parts_stale(solve, corpus, out):
    write_corpus(corpus, a=[{"id": n, "structure": "pick", "scores": [1, 2, 3]} for n in (1, 2)])

    def objectives(*flags):
        assert solve(*flags).status == 0
        return [answer["objective"] for answer in answers_in(out)]

    assert objectives() == [3, 3]
    pick_two = {"structure": "pick", **constraint_columns("pick"), "upper": [2]}
    write_structures(corpus, [pick_two])
    assert objectives() == [5, 5]
    assert objectives("--forbid-below", 2.5) == [3, 3]
    assert objectives("--part-rows", 1) == [5, 5] and len(parts_of(out)) == 2


@pytest.mark.parametrize("flags", [["--solver", "highs"], ["--rounds", 3]])
def test_options_that_change_no_answer_keep_the_finished_parts(solve, rows, out, flags):
    solve()
    solve(*flags)
    assert report_of(out)["run"]["parts_kept"] == 3


def test_the_answers_for_another_corpus_are_replaced_only_when_asked(
    capsys, tmp_path, solve, rows, corpus, out
):
    solve()
    before = snapshot(out)
    other = write_corpus(tmp_path / "other", z=instances(2, "z"))
    assert_refused(solve_here(capsys, tmp_path / "other", out), str(corpus), "--overwrite")
    assert snapshot(out) == before
    assert solve_here(capsys, tmp_path / "other", out, "--overwrite").status == 0
    assert_solved(out, other)


def test_damaged_files_of_our_own_are_made_again(solve, rows, out):
    solve("--scheme", "margin")
    first, second, _ = parts_of(out)
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(second.read_bytes()[:-600] + bytes(592) + second.read_bytes()[-8:])
    (out / "_report.json").write_text("{")
    (out / "_cache.sqlite").write_bytes(b"garbled" * 1000)
    assert solve("--scheme", "margin").status == 0
    assert_solved(out, rows)


@pytest.mark.parametrize("name", ["thesis.txt", "data.parquet", "_report.json", "_manifest.json"])
def test_a_folder_of_other_files_is_refused_untouched(solve, rows, out, name):
    out.mkdir()
    (out / name).write_text('{"mine": true}')
    assert_refused(solve(), name, "did not write")
    assert snapshot(out) == {name: b'{"mine": true}'}


def test_files_added_to_an_output_are_left_alone(capsys, solve, rows, out):
    solve()
    part = parts_of(out)[0]
    shutil.copy(part, out / "copy-0123456789ab.parquet")
    (out / "notes.txt").write_text("mine")
    assert "copy-0123456789ab.parquet is not this job's" in solve("--scheme", "theorem1").stderr
    assert "copy-0123456789ab.parquet is not this job's" in run_here(capsys, "report", out).stderr
    assert (out / "notes.txt").exists() and (out / "copy-0123456789ab.parquet").exists()

    write(part, [{"mine": 1}])
    before = snapshot(out)
    assert_refused(solve(), part.name)
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--scheme", "best"], "choose from auto"),
        (["--shard", "3/2"], "I/N"),
        (["--shard", "two"], "I/N"),
        (["--part-rows", 0], "at least 1"),
        (["--scheduler", "127.0.0.1:1"], "not both"),
        (["--cache", "nowhere"], "does not name a cache"),
        (["--namespace", "a b"], "namespace"),
        (["--scores-column", "id"], "different columns"),
    ],
)
def test_bad_options_are_refused(solve, rows, out, flags, words):
    assert_refused(solve(*flags), words)
    assert not out.exists()


def test_bad_places_are_refused(capsys, monkeypatch, tmp_path, solve, rows, corpus, out):
    assert_refused(solve_here(capsys, corpus, corpus / "out"), "inside the input")
    assert_refused(solve_here(capsys, corpus, corpus), "inside the input")
    (tmp_path / "link").symlink_to(corpus)
    assert_refused(solve_here(capsys, corpus, tmp_path / "link" / "out"), "inside the input")
    assert_refused(solve_here(capsys, tmp_path / "absent", out), "does not exist")
    assert_refused(solve_here(capsys, "nosuch://me:hunter2@host/c", out), "***@host")
    assert_refused(solve_here(capsys, corpus, "s3:/bucket/out"), "lacks a slash")
    (tmp_path / "file").touch()
    assert_refused(solve_here(capsys, corpus, tmp_path / "file"), "is a file")
    assert_refused(run_here(capsys, "report", corpus), "not the output folder")
    monkeypatch.setenv("AMORTILP_CBC", str(tmp_path / "absent"))
    assert_refused(solve(), "AMORTILP_CBC")


def test_an_unreachable_cache_is_refused_without_its_password(
    monkeypatch, solve, rows, out, unreachable_redis_url
):
    monkeypatch.setenv("AMORTILP_CACHE", unreachable_redis_url.replace("//", "//me:hunter2@"))
    ended = solve()
    assert_refused(ended, "127.0.0.1")
    assert "hunter2" not in ended.text and not out.exists()


def test_a_workers_cache_warning_reaches_the_user(tmp_path, corpus, out, redis_server):
    rows = write_corpus(corpus, a=instances(3, "a", ["marked"]), b=instances(3, "b", ["marked"]))
    cbc = FaultyCbc(tmp_path / "cbc", FaultyCbc.WAIT)
    flags = ["--workers", 2, "--scheme", "margin", "--cache", redis_server.url]
    with started(tmp_path / "job", *AMORTILP, "solve", corpus, out, *flags, env=cbc.env) as job:
        job.wait_for(cbc.callers, "the job is under way")
        redis_server.kill()
        cbc.release()
        ended = job.finish()
    assert ended.status == 0
    assert "Warning: " in ended.stderr and "solving without it" in ended.stderr
    assert "solving without it" in report_of(out)["run"]["warnings"][0]
    assert_solved(out, rows)


def test_an_audit_that_fails_stops_the_job_for_good(capsys, monkeypatch, solve, rows, out):
    def contradict(*_):
        raise AuditError("the solver found a better solution")

    monkeypatch.setattr(Engine, "answer", contradict)
    ended = solve("--audit", 1)
    assert ended.status == 1
    assert "Error: a.parquet: the solver found a better solution" in ended.stdout
    assert [missing["error"] is None for missing in report_of(out)["missing"]] == [
        False,
        True,
        True,
    ]
    monkeypatch.undo()
    assert_refused(solve(), "may hold wrong answers", "a better solution")
    assert run_here(capsys, "report", out).status == 1
    assert "a better solution" in report_of(out)["failed_audit"]


def test_the_default_cache_is_a_file_only_for_local_work_on_a_local_disk(monkeypatch, out):
    def kind(folder=out, **settings):
        cache, note = caches.choose_cache(Location.of(folder), RunSettings(**settings))
        assert (cache.kind == "memory") == ("redis://" in (note or ""))
        return cache.kind

    assert kind(workers=8) == "sqlite"
    assert kind(share=Share(0, 2)) == kind(scheduler="somewhere") == "memory"
    assert kind("memory://out") == "memory"
    for file_system in ("nfs4", "lustre", "fuse.sshfs"):
        monkeypatch.setattr(caches, "file_system_of", lambda _, found=file_system: found)
        assert kind() == "memory"


def test_report_says_which_shards_of_an_array_are_missing(capsys, solve, rows, out):
    assert solve("--shard", "1/3").status == 0
    partial = run_here(capsys, "report", out)
    assert partial.status == 1
    assert "a.parquet: not finished" in partial.stdout and "b.parquet" not in partial.stdout
    assert solve("--shard", "2/3").status == solve("--shard", "3/3").status == 0
    whole = run_here(capsys, "report", out, "--json")
    assert whole.status == 0 and json.loads(whole.stdout) == report_of(out)
    assert_solved(out, rows)


def test_the_jobs_of_an_array_write_one_folder_at_once(tmp_path, rows, corpus, out):
    command = [*AMORTILP, "solve", corpus, out, "--workers", 1, "--part-rows", 2, "--shard"]
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(started(tmp_path / str(index), *command, f"{index}/3"))
            for index in range(3)
        ]
        assert [job.finish().status for job in jobs] == [0, 0, 0]
    assert_solved(out, rows)


def test_format_1_is_read_and_a_newer_one_refused(capsys, tmp_path):
    corpus, out = (shutil.copytree(FORMAT_1 / name, tmp_path / name) for name in ("corpus", "out"))
    stored, report = answers_in(out), report_of(out)
    assert run_here(capsys, "report", out).status == 0
    assert report_of(out)["by_source"] == report["by_source"]
    assert solve_here(capsys, corpus, out, "--overwrite").status == 0
    assert answers_in(out) == stored

    part = parts_of(out)[0]
    write(part, pa.table({"id": [1]}, metadata={"amortilp.format": "2"}))
    assert_refused(solve_here(capsys, corpus, out), part.name, "upgrade")
    (out / "_manifest.json").write_text('{"amortilp.format": 2}')
    assert_refused(run_here(capsys, "report", out), "_manifest.json", "upgrade")
    shutil.copy(part, corpus / "newer.parquet")
    assert_refused(solve_here(capsys, corpus, tmp_path / "new"), "newer.parquet", "upgrade")


def test_one_worker_imports_nothing_that_it_does_not_use(corpus, out):
    write_corpus(corpus, a=instances(3, names=["pick"]))
    command = [sys.executable, "-X", "importtime", *AMORTILP[1:], "solve", corpus, out]
    command += ["--workers", "1", "--solver", "highs"]  # Finding CBC takes PuLP, and all it loads.
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "pyarrow.parquet" in imported
    heavy = {
        "dask",
        "distributed",
        "fsspec",
        "highspy",
        "pandas",
        "pulp",
        "pyarrow.dataset",
        "redis",
    }
    assert imported & heavy == set()


def test_the_demo_checks_its_answers_and_uses_the_cache(capsys, tmp_path):
    ended = run_here(capsys, "demo", "--keep", tmp_path)
    assert ended.status == 0 and "All 3,400 answers equal" in ended.stdout
    cold, warm = (report_of(tmp_path / f"relations-{run}-cache") for run in ("cold", "warm"))
    assert cold["by_source"]["cache"] > 0 and cold["solver_instances"] > 0
    assert warm["by_source"] == {"cache": warm["instances"]}
    assert_refused(run_here(capsys, "demo", "--keep", tmp_path), "in use")


def test_help_and_version(capsys):
    assert run_here(capsys, "--version").stdout.startswith("amortilp 0.")
    listed = run_here(capsys, "--help")
    assert listed.status == 0 and all(name in listed.stdout for name in ("solve", "demo", "report"))
    assert "--scheme" in run_here(capsys, "solve", "--help").stdout
    assert run_here(capsys, "slove").status == 2
