"""Whatever happens to the cache during a run, every row is written once and is optimal."""

import json
import time
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

from amortilp.cache.stores.table import open_store
from amortilp.cache.upkeep.pruning import PruneOptions, prune_class
from amortilp.cache.upkeep.scanning import class_sizes
from cache_runs import AMORTILP, BY_THE_CACHE, check_answers, family_of, running, write_corpus
from servers import wait_until

PARTS, PART_ROWS = 80, 20


class Job:
    """A run that stands still between steps, so that a fault lands in its middle at any speed."""

    def __init__(self, process, out, log, optima):
        self._process, self._out, self._log, self._optima = process, out, log, optima

    def has_said(self, words):
        return words in self._log.read_text()

    def advance(self, parts=1):
        target = self._parts() + parts
        assert target < PARTS, f"the run would end too soon:\n{self._log.read_text()}"
        self._each(psutil.Process.resume)
        wait_until(lambda: self._parts() >= target or self._process.poll(), "parts are written")
        self._each(psutil.Process.suspend)
        assert self._process.poll() is None, self._log.read_text()

    def advance_until(self, condition):
        while not condition():
            time.sleep(0.2)  # A worker's pause before it tries the cache again passes meanwhile.
            self.advance()

    def finish(self):
        self._each(psutil.Process.resume)
        assert self._process.wait(300) == 0, self._log.read_text()
        assert not self.has_said("Traceback")
        check_answers(self._out, self._optima)
        return json.loads((self._out / "_report.json").read_text())

    def _parts(self):
        return len(list(self._out.glob("[!_]*.parquet")))

    def _each(self, act):
        for member in family_of(self._process):
            with suppress(psutil.NoSuchProcess):
                act(member)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return folder, write_corpus(folder, PARTS * PART_ROWS)


@pytest.fixture
def start_job(corpus, tmp_path):
    """Starts a run, and holds it once it has written a few parts."""
    folder, optima = corpus

    def start(cache, workers=1):
        out, log = tmp_path / "out", tmp_path / "solve.log"
        command = [*AMORTILP, "solve", folder, out, *BY_THE_CACHE, "--cache", cache]
        command += ["--workers", workers, "--part-rows", PART_ROWS]
        job = Job(stack.enter_context(running(command, log)), out, log, optima)
        job.advance(4)
        return job

    with ExitStack() as stack:
        yield start


def entries_in(cache):
    with closing(open_store(cache)) as store:
        return sum(class_sizes(store).values())


def test_redis_killed_for_good(start_job, redis_server):
    job = start_job(redis_server.url)
    redis_server.kill()
    (warning,) = job.finish()["run"]["warnings"]
    assert "cannot reach the cache" in warning and job.has_said("solving without it")


def test_redis_killed_and_restarted_empty_under_two_workers(start_job, start_redis, tmp_path):
    server = start_redis("--requirepass", "s3cret")
    url = f"redis://:s3cret@127.0.0.1:{server.port}"
    job = start_job(url, workers=2)
    server.kill()
    job.advance_until(lambda: job.has_said("solving without it"))
    server.start()
    job.advance_until(lambda: job.has_said("in use again"))
    job.finish()
    assert entries_in(url) > 100
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"s3cret" in path.read_bytes() for path in written)


def test_redis_full_and_then_given_room(start_job, redis_server):
    job = start_job(redis_server.url)
    redis_server.call("CONFIG", "SET", "maxmemory", 1)
    job.advance_until(lambda: job.has_said("is full"))
    before = entries_in(redis_server.url)
    redis_server.call("CONFIG", "SET", "maxmemory", 0)
    job.advance_until(lambda: job.has_said("takes new entries again"))
    job.finish()
    assert entries_in(redis_server.url) > before


def test_redis_evicting(start_job, start_redis):
    server = start_redis("--maxmemory-policy", "allkeys-lru")
    job = start_job(server.url)
    for _ in range(3):
        assert entries_in(server.url) > 0
        server.call("CONFIG", "SET", "maxmemory", 1)
        wait_until(lambda: server.call("DBSIZE") == 0, "everything is evicted")
        server.call("CONFIG", "SET", "maxmemory", 0)
        job.advance_until(lambda: entries_in(server.url) > 0)
    server.call("CONFIG", "SET", "maxmemory", server.call("INFO")["used_memory"] - 20_000)
    job.finish()
    server.call("CONFIG", "SET", "maxmemory", 0)
    assert server.call("INFO")["evicted_keys"] > 3


def test_damaged_entries(start_job, redis_server):
    job = start_job(redis_server.url)
    first, second, *others = redis_server.call("KEYS", "amortilp:default:{*")
    for key in others:
        # The top byte of each margin: believed, these records would prove every instance.
        records = redis_server.call("LRANGE", key, 2, -1)
        redis_server.call("RPUSH", key, *(each[:24] + b"\x50" + each[25:] for each in records))
    redis_server.call("RPUSH", first, b"", b"junk", *records)
    redis_server.call("SET", second, "not a list")
    redis_server.call("SET", "amortilp:default:format", b"\xff")
    job.finish()
    assert job.has_said("damaged entries")
    assert redis_server.call("TYPE", second) == b"list"


@pytest.mark.parametrize("store", ["redis", "sqlite"])
def test_pruning_during_a_run(start_job, redis_url, tmp_path, store):
    cache = redis_url if store == "redis" else tmp_path / "cache.sqlite"
    log = tmp_path / "prune.log"
    open_store(cache).close()
    command = [*AMORTILP, "prune", "--cache", cache, "--every", "0.02s", "--sample", 10, "--json"]

    def swaps():
        rounds = map(json.loads, log.read_text().rpartition("\n")[0].splitlines())
        return sum(each["entries_after"] < each["entries_before"] for each in rounds)

    with running(command, log):
        wait_until(log.read_text, "the pruner is up")
        job = start_job(cache)
        job.advance_until(lambda: swaps() >= 3)
        assert job.finish()["run"]["warnings"] == []
    # The pruner was killed wherever it stood, and has left nothing broken.
    with closing(open_store(cache)) as opened:
        options = PruneOptions(10, "class", 0, dry_run=True)
        found = [prune_class(opened, key, options) for key in opened.class_keys()]
    assert len(found) == 4 and all(each.entries_after and not each.damaged for each in found)
