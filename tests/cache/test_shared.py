import os
import signal
from contextlib import closing

import pytest

from amortilp.cache import paging, shared
from amortilp.cache.entry import record_size
from amortilp.cache.shared import open_cache
from amortilp.cache.stores.store import Addition
from amortilp.cache.stores.table import open_store
from amortilp.errors import CacheError
from cache_samples import labelling_class, margins_of, random_entries, store_entries
from servers import wait_until

CLASS = labelling_class()
ENTRIES = random_entries(CLASS, 30)


def share(cache, entries):
    for entry in entries:
        cache.publish(CLASS, entry)
    cache.flush()


def everything_in(cache):
    return margins_of(cache.fetch([(CLASS, None)])[0].entries)


@pytest.fixture(params=["sqlite", "redis"])
def location(request, tmp_path):
    return request.getfixturevalue("redis_url") if request.param == "redis" else tmp_path / "c.db"


def test_a_reader_gets_only_what_is_new(location):
    other = labelling_class(3, 2)
    with closing(open_cache(location)) as writer, closing(open_cache(location)) as reader:
        writer.publish(CLASS, ENTRIES[0])
        assert everything_in(reader) == []
        share(writer, ENTRIES[1:3])
        first, absent = reader.fetch([(CLASS, None), (other, None)])
        share(writer, ENTRIES[3:5])
        (second,) = reader.fetch([(CLASS, first.cursor)])
        (third,) = reader.fetch([(CLASS, second.cursor)])
    assert margins_of(first.entries) == margins_of(ENTRIES[:3])
    assert margins_of(second.entries) == margins_of(ENTRIES[3:5])
    assert third.entries == absent.entries == []
    assert not any(update.reset for update in (first, absent, second, third))


def test_a_reader_notices_a_class_that_was_lost_even_if_it_grew_again(location):
    with closing(open_cache(location)) as cache, closing(open_store(location)) as store:
        share(cache, ENTRIES[:2])
        (before,) = cache.fetch([(CLASS, None)])
        store.delete([CLASS.key])
        (gone,) = cache.fetch([(CLASS, before.cursor)])
        share(cache, ENTRIES[2:7])
        (regrown,) = cache.fetch([(CLASS, before.cursor)])
    assert gone.reset and gone.entries == [] and gone.cursor is None
    assert regrown.reset and margins_of(regrown.entries) == margins_of(ENTRIES[2:7])


def test_of_a_huge_class_the_newest_are_read_in_pages(location, monkeypatch):
    size = record_size(CLASS.n_vars)
    monkeypatch.setattr(shared, "FETCH_BYTES_A_CLASS", 20 * size)
    monkeypatch.setattr(paging, "PAGE_BYTES", 3 * size)
    monkeypatch.setattr(paging, "ROUND_TRIP_BYTES", 7 * size)
    with closing(open_cache(location)) as cache:
        share(cache, ENTRIES)
        assert everything_in(cache) == margins_of(ENTRIES[10:])


def test_damaged_records_are_passed_over_with_one_warning(location, caplog):
    with closing(open_cache(location)) as cache, closing(open_store(location)) as store:
        store.append([Addition(CLASS, [b"", b"junk"])])
        store_entries(store, CLASS, ENTRIES[:2])
        assert everything_in(cache) == everything_in(cache) == margins_of(ENTRIES[:2])
    assert len(caplog.messages) == 1 and "damaged" in caplog.text


def test_round_trips_do_not_grow_with_the_classes(redis_server):
    def reads():
        return redis_server.call("INFO", "stats")["total_reads_processed"]

    classes = [labelling_class(2, n_labels) for n_labels in range(2, 42)]
    with closing(open_cache(redis_server.url)) as cache:
        with closing(open_store(redis_server.url)) as store:
            store.append([Addition(each, [b"record"]) for each in classes])
        before = reads()
        updates = cache.fetch([(each, None) for each in classes])
        assert reads() - before < len(classes) / 2
    assert all(update.cursor.position == 1 for update in updates)


def test_an_unreachable_cache_is_refused_only_if_it_is_required(unreachable_redis_url, caplog):
    with pytest.raises(CacheError, match=f"cannot reach the cache {unreachable_redis_url}"):
        open_cache(unreachable_redis_url)
    with closing(open_cache(unreachable_redis_url, required=False)) as cache:
        share(cache, ENTRIES)
        assert everything_in(cache) == []
    assert len(caplog.messages) == 1


def test_an_outage_warns_once_and_loses_no_entry(redis_server, caplog):
    with closing(open_cache(redis_server.url)) as cache:
        share(cache, ENTRIES[:2])
        (before,) = cache.fetch([(CLASS, None)])
        redis_server.kill()
        for entry in ENTRIES[2:6]:
            share(cache, [entry])
            assert cache.fetch([(CLASS, before.cursor)]) == [
                shared.Update([], before.cursor, reset=False)
            ]
        redis_server.start()
        wait_until(lambda: cache.flush() or everything_in(cache), "the cache is back")
        assert everything_in(cache) == margins_of(ENTRIES[2:6])
    away, back = caplog.messages
    assert "solving without it" in away and "in use again" in back
    assert redis_server.call("GET", "amortilp:default:format") == b"1"


def test_a_server_that_hangs_is_given_up_on(redis_server, caplog):
    with closing(open_cache(f"{redis_server.url}?socket_timeout=1", required=False)) as cache:
        os.kill(redis_server.pid, signal.SIGSTOP)
        assert everything_in(cache) == []
    assert "Timeout" in caplog.text


def test_a_full_server_is_still_read(redis_server, caplog):
    with closing(open_cache(redis_server.url)) as cache:
        share(cache, ENTRIES[:2])
    redis_server.call("CONFIG", "SET", "maxmemory", 1)
    with closing(open_cache(redis_server.url)) as cache:
        share(cache, ENTRIES[2:4])
        assert everything_in(cache) == margins_of(ENTRIES[:2])
        redis_server.call("CONFIG", "SET", "maxmemory", 0)
        wait_until(lambda: cache.flush() or len(everything_in(cache)) == 4, "writing resumes")
    full, back = caplog.messages
    assert "is full" in full and "takes new entries again" in back


def test_entries_wait_out_an_outage_in_bounded_memory(redis_server, monkeypatch):
    monkeypatch.setattr(shared, "BUFFER_BYTES", 1000)
    with closing(open_cache(redis_server.url)) as cache:
        redis_server.kill()
        share(cache, ENTRIES)
        redis_server.start()
    with closing(open_cache(redis_server.url)) as cache:
        assert 0 < len(everything_in(cache)) < 15
