"""Several runs on one folder at once."""

from contextlib import ExitStack

from commands import AMORTILP, started
from corpora import (
    assert_solved,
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
