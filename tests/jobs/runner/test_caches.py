"""The cache that a job uses."""

from amortilp.files.location import Location
from amortilp_jobs.runner import caches
from amortilp_jobs.runner.settings import RunSettings, Share
from commands import AMORTILP, FaultyCbc, started
from corpora import (
    assert_refused,
    assert_solved,
    instances,
    report_of,
    write_corpus,
)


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
