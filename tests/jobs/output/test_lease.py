"""Several runs on one folder at once."""

import os
from contextlib import ExitStack

import pytest

from amortilp.engine.engine import Engine
from amortilp.errors import InputError
from amortilp.files.location import Location
from amortilp_jobs.output import lease
from amortilp_jobs.output.lease import leased
from commands import AMORTILP, FaultyCbc, started
from corpora import (
    assert_refused,
    assert_solved,
    bytes_of_parts,
    instances,
    parts_of,
    write_corpus,
)


def test_the_jobs_of_an_array_write_one_folder_at_once(tmp_path, rows, corpus, out):
    command = [*AMORTILP, "solve", corpus, out, "--workers", 1, "--part-rows", 2, "--shard"]
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(started(tmp_path / str(index), *command, f"{index}/3"))
            for index in range(3)
        ]
        assert [job.finish().status for job in jobs] == [0, 0, 0]
    assert_solved(out, rows)


def test_a_second_run_is_refused_and_a_killed_one_leaves_no_lock(tmp_path, solve, corpus, out):
    rows = write_corpus(corpus, a=instances(4), b=instances(2, "m", ["marked"]))
    cbc = FaultyCbc(tmp_path / "cbc", FaultyCbc.WAIT)
    command = [*AMORTILP, "solve", corpus, out, "--workers", 1, "--scheme", "none"]
    with started(tmp_path / "first", *command, env=cbc.env) as first:
        first.wait_for(cbc.callers, "it is inside its second part")
        finished = bytes_of_parts(out)
        for flags in (["--part-rows", 1], ["--shard", "1/2"]):
            refused = solve("--scheme", "none", *flags)
            assert_refused(refused, "another run", f"process {first.process.pid}")
        assert bytes_of_parts(out) == finished
    ended = solve("--part-rows", 1)
    assert ended.status == 0 and "Waiting" not in ended.stderr
    assert_solved(out, rows)
    assert not list(out.glob("_running*"))


@pytest.fixture(params=["disk", "s3"])
def folder(request, monkeypatch, out):
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.05)
    if request.param == "s3":
        request.getfixturevalue("s3")
    return Location.of(out if request.param == "disk" else "s3://bucket/out")


def test_only_shares_of_one_plan_with_no_part_in_common_go_together(monkeypatch, folder):
    monkeypatch.setattr(lease, "_TRIES", 1)
    with leased(folder, "aa", 1, 4), leased(folder, "aa", 0, 2), leased(folder, "aa", 3, 4):
        for rival in (("bb", 3, 8), ("aa", 1, 4), ("aa", 0, 1), ("aa", 2, 3)):
            with pytest.raises(InputError, match="another run"), leased(folder, *rival):
                pass
        assert len([name for name in folder.names() if name.startswith("_running")]) == 3
    assert folder.names() == []


def test_a_run_on_another_machine_is_known_by_its_renewals(monkeypatch, folder):
    monkeypatch.setattr(lease, "_TRIES", 1)
    monkeypatch.setattr(lease, "_machine", lambda: os.urandom(4).hex())
    with leased(folder, "aa", 0, 1) as held:
        with pytest.raises(InputError, match="another run"), leased(folder, "bb", 0, 1):
            pass
        left_by_a_kill = held.read()
    folder.make_folder()
    held.write(left_by_a_kill)
    monkeypatch.setattr(lease, "SILENCE_SECONDS", 0.2)
    with leased(folder, "bb", 0, 1):
        assert not held.exists()


def test_a_run_that_was_taken_for_dead_writes_no_further_part(monkeypatch, solve, rows, out):
    answer = Engine.answer

    def evicted_after_one_part(engine, batch):
        if parts_of(out):
            next(out.glob("_running*")).unlink()
        return answer(engine, batch)

    monkeypatch.setattr(Engine, "answer", evicted_after_one_part)
    ended = solve()
    assert ended.status == 1 and "another run has taken it over" in ended.stdout
    assert len(parts_of(out)) == 1
