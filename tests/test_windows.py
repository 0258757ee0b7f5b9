"""Windows, by simulation: without POSIX's calls, and with its paths and its locks on open files."""

import ntpath
import os
import signal
import sys
import types
from pathlib import Path

import pytest

from amortilp.files import local, location
from amortilp.files.location import Location
from amortilp_jobs.runner.caches import choose_cache
from amortilp_jobs.runner.settings import RunSettings
from commands import FaultyCbc, started
from corpora import assert_solved, instances, write_corpus

ON_WINDOWS = [sys.executable, Path(__file__).parent / "support" / "as_windows.py"]


def test_a_job_runs_on_workers_stops_at_ctrl_break_and_resumes(tmp_path):
    rows = write_corpus(tmp_path / "corpus", a=instances(3), b=instances(1, "m", ["marked"]))
    cbc = FaultyCbc(tmp_path / "cbc", FaultyCbc.WAIT)
    command = [*ON_WINDOWS, "solve", tmp_path / "corpus", tmp_path / "out", "--scheme", "none"]
    with started(tmp_path / "first", *command, "--workers", 2, env=cbc.env) as job:
        job.wait_for(cbc.callers, "a worker is inside a shard")
        job.process.send_signal(signal.SIGQUIT)
        assert job.finish().status == 128 + signal.SIGQUIT
        job.assert_nothing_left()
    with started(tmp_path / "second", *command, "--workers", 1) as job:
        assert job.finish().status == 0
    assert_solved(tmp_path / "out", rows)


@pytest.fixture
def windows_paths(monkeypatch):
    view = types.SimpleNamespace(**vars(os) | {"path": ntpath, "sep": "\\"})
    monkeypatch.setattr(location, "os", view)


@pytest.mark.parametrize(
    ("given", "url", "parent"),
    [
        (r"C:\data", "C:/data", "C:/"),
        ("C:\\data\\my corpus\\", "C:/data/my corpus", "C:/data"),
        ("c:/data/a", "c:/data/a", "c:/data"),
        ("C://data", "C:/data", "C:/"),
        ("file:///C:/data", "C:/data", "C:/"),
        (r"\\server\share\data", "//server/share/data", "//server/share/"),
    ],
)
def test_a_drive_or_a_share_is_local(windows_paths, given, url, parent):
    folder = Location.of(given)
    assert (folder.is_local, folder.url, folder.parent.url) == (True, url, parent)
    assert folder.parent / folder.name == folder
    assert folder.contains(Location.of(given.rstrip("\\") + r"\out"))
    assert not Location.of("s3://bucket/a").is_local


def test_a_share_or_a_mapped_drive_gets_no_sqlite_cache(monkeypatch):
    drive = types.SimpleNamespace(mountpoint="/", fstype="NTFS", opts="rw,fixed")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [drive])

    def kind(url):
        return choose_cache(Location(url), RunSettings())[0].kind

    assert (kind("/out"), kind("//server/share/out")) == ("sqlite", "memory")
    drive.opts = "rw,remote"
    assert kind("/out") == "memory"


def test_a_file_that_is_open_elsewhere_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    in_use = PermissionError(13, "Access is denied")
    in_use.winerror = 5
    refusals, replace = [in_use] * 2, os.replace

    def replace_unless_open(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_open)
    monkeypatch.setattr(local, "_WAITS", (0, 0))
    Location.of(tmp_path / "report").write(b"first")
    refusals += [in_use] * 3
    with pytest.raises(PermissionError):
        Location.of(tmp_path / "report").write(b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
