"""What a rerun keeps, displaces, brings back and makes."""

import os

import pytest

from corpora import (
    answers_in,
    assert_refused,
    assert_solved,
    constraint_columns,
    instances,
    parts_of,
    report_of,
    snapshot,
    solve_here,
    write,
    write_corpus,
    write_structures,
)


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
