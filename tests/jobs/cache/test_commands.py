"""`amortilp prune` and `amortilp cache`, as a user runs them."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortilp.cache.stores.store import Addition
from amortilp.cache.stores.table import open_store
from cache_samples import labelling_class, margins_of, random_entries, store_entries, stored_entries
from servers import wait_until

A, B = labelling_class(2, 3), labelling_class(3, 2)
FIXTURES = Path(__file__).parents[2] / "fixtures" / "cache-v1"
HIGHS = ("--solver", "highs")


def fill(location, namespace="default", extra=()):
    with closing(open_store(location, namespace)) as store:
        store_entries(store, A, [*random_entries(A, 60), *extra])
        store_entries(store, B, random_entries(B, 40))
    return location


@pytest.fixture
def cache(tmp_path):
    return fill(tmp_path / "cache.sqlite")


def wrong_entries():
    right = random_entries(A, 1, seed=9)[0]
    worst = np.array([1, 4]) if right.selected.tolist() != [1, 4] else np.array([2, 5])
    return {
        "another solution is better": replace(right, selected=worst, margin=0.0),
        "its margin is": replace(right, margin=right.margin + 1e-10),
        "breaks a constraint": replace(right, selected=np.array([0, 3])),
    }


def test_stats(run, cache, monkeypatch):
    with closing(open_store(cache)) as store:
        store.append([Addition(A, [b"junk"])])
    monkeypatch.setenv("AMORTILP_CACHE", str(cache))
    stats = run("cache", "stats", "--json")
    assert (stats["entries"], stats["classes"], stats["damaged_entries"]) == (100, 2, 1)
    assert [each["key"] for each in stats["largest_classes"]] == [A.key, B.key]
    assert "100 by enumeration" in run("cache", "stats")
    assert run("cache", "stats", "--namespace", "other", "--json")["entries"] == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("prune", "name the cache"),
        ("prune --cache memory", "ends with its job"),
        ("prune --cache typo.sqlite", "no cache at typo.sqlite"),
        ("prune --cache cache.sqlite --sample 0", "at least 1"),
        ("prune --cache cache.sqlite --sample-per row", "class, solution"),
        ("prune --cache cache.sqlite --every soon", "such as 90s"),
        ("cache clear --cache cache.sqlite --namespace *", "namespace"),
        ("cache verify --cache cache.sqlite --solver gurobi", "cbc, highs"),
        ("cache export cache.sqlite --cache cache.sqlite", "not an exported cache"),
        ("cache import cache.sqlite --cache new.sqlite", "cannot read"),
        ("cache import absent.parquet --cache new.sqlite", "not a file"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(run, cache, monkeypatch, arguments, complaint):
    monkeypatch.chdir(cache.parent)
    before = cache.read_bytes()
    assert complaint in run(*arguments.split(), status=2)
    assert list(cache.parent.iterdir()) == [cache] and cache.read_bytes() == before


def test_clear_touches_only_its_namespace(run, redis_server):
    for namespace in ("srl", "srl2"):
        fill(redis_server.url, namespace)
    redis_server.call("SET", "someone:else", 1)
    arguments = ("--cache", redis_server.url, "--namespace")
    assert "Removed 100 entries" in run("cache", "clear", *arguments, "srl")
    assert run("cache", "stats", *arguments, "srl", "--json")["entries"] == 0
    assert run("cache", "stats", *arguments, "srl2", "--json")["entries"] == 100
    assert redis_server.call("GET", "someone:else") == b"1"


def test_prune_does_what_its_dry_run_said(run, cache):
    expected = run("prune", "--cache", cache, "--dry-run", "--json")
    assert run("cache", "stats", "--cache", cache, "--json")["entries"] == 100
    assert f"{expected['redundant']} proved by others" in run("prune", "--cache", cache)
    stats = run("cache", "stats", "--cache", cache, "--json")
    assert stats["entries"] == expected["entries_after"] < 100


def test_prune_gives_the_same_on_two_dask_workers(run, redis_url):
    with closing(open_store(redis_url)) as store:
        for each in (A, B):
            store_entries(store, each, random_entries(each, 2600) * 2)
    alone = run("prune", "--cache", redis_url, "--workers", 1, "--dry-run", "--json")
    spread = run("prune", "--cache", redis_url, "--workers", 2, "--json")
    stats = run("cache", "stats", "--cache", redis_url, "--json")
    assert alone["entries_after"] == spread["entries_after"] == stats["entries"] < 1000


def test_a_repeating_pruner_outlasts_an_outage_and_stops_on_sigterm(redis_server, tmp_path):
    log = tmp_path / "log"
    command = [sys.executable, "-m", "amortilp_jobs", "prune", "--every", "0.05s"]
    with log.open("w") as output:
        pruner = subprocess.Popen(
            [*command, "--cache", redis_server.url], stdout=output, stderr=output
        )
    try:
        wait_until(lambda: "Pruned" in log.read_text(), "the first round")
        redis_server.kill()
        wait_until(lambda: "trying again" in log.read_text(), "the warning")
        redis_server.start()
        with closing(open_store(fill(redis_server.url))) as store:
            wait_until(lambda: len(stored_entries(store, A)) < 60, "pruning resumes")
        pruner.terminate()
        assert pruner.wait(60) == 143
    finally:
        pruner.kill()


@pytest.mark.parametrize("solver", ["cbc", "highs"])
def test_verify_passes_right_entries(run, cache, solver):
    found = run("cache", "verify", "--cache", cache, "--sample", 30, "--solver", solver, "--json")
    assert (found["entries"], found["solved_again"], found["wrong"]) == (100, 30, [])


def test_verify_finds_each_kind_of_fault_and_drops_only_those(run, redis_server):
    url = fill(redis_server.url, extra=wrong_entries().values())
    redis_server.call("RPUSH", f"amortilp:default:{{{A.key}}}", "junk")
    redis_server.call("LSET", f"amortilp:default:{{{B.key}}}", 1, "junk")
    verify = ("cache", "verify", "--cache", url, "--all", *HIGHS)
    printed = run(*verify, status=1)
    assert all(reason in printed for reason in wrong_entries())
    found = run(*verify, "--drop", "--json", status=1)
    assert (len(found["wrong"]), found["damaged"], found["damaged_classes"]) == (3, 1, 1)
    run(*verify)
    with closing(open_store(url)) as store:
        assert margins_of(stored_entries(store, A)) == margins_of(random_entries(A, 60))


def test_export_and_import_move_a_cache_between_stores(run, cache, redis_url, tmp_path):
    file = tmp_path / "new folder" / "cache.parquet"
    for _ in range(2):
        assert "100 entries in 2 classes" in run("cache", "export", file, "--cache", cache)
    assert len(pd.read_parquet(file)) == 100
    command = ("cache", "import", file, "--cache", redis_url, "--namespace", "copy", *HIGHS)
    assert "Imported 100 entries" in run(*command)
    assert "100 were already there" in run(*command, "--sample", 0)
    with closing(open_store(cache)) as source, closing(open_store(redis_url, "copy")) as copy:
        for each in (A, B):
            whole = [(each.key, 0, 100)]
            assert copy.read(whole) == source.read(whole)


def test_an_empty_cache_can_be_verified_exported_and_imported(run, redis_url, tmp_path):
    run("cache", "verify", "--cache", redis_url)
    run("cache", "export", tmp_path / "file", "--cache", redis_url)
    assert "Imported 0" in run("cache", "import", tmp_path / "file", "--cache", redis_url)


@pytest.mark.parametrize("reason", wrong_entries())
def test_import_refuses_a_file_with_a_wrong_entry(run, tmp_path, reason):
    source = fill(tmp_path / "source.db", extra=[wrong_entries()[reason]])
    file, target = tmp_path / "cache.parquet", tmp_path / "target.db"
    run("cache", "export", file, "--cache", source)
    assert reason in run("cache", "import", file, "--cache", target, "--all", *HIGHS, status=2)
    assert run("cache", "stats", "--cache", target, "--json")["entries"] == 0


@pytest.mark.parametrize(
    ("column", "row", "value", "complaint"),
    [
        ("margin", 70, 9.0, "row 70: it does not match its checksum"),
        ("scores", 3, [1.0], "row 3: it is not an entry"),
        ("selected", 3, [99], "row 3: it is not an entry"),
        ("margin", 3, None, "row 3: it is not an entry"),
        ("class_key", 3, None, "row 3: it starts a class without"),
        ("constraints", 0, b"junk", "row 0: it starts a class without"),
    ],
)
def test_import_refuses_an_edited_file(run, cache, tmp_path, column, row, value, complaint):
    file = tmp_path / "cache.parquet"
    run("cache", "export", file, "--cache", cache)
    table = pq.read_table(file)
    rows = table.to_pylist()
    rows[row][column] = value
    pq.write_table(pa.Table.from_pylist(rows, table.schema), file)
    assert complaint in run("cache", "import", file, "--cache", cache, "--sample", 0, status=2)


def test_format_1_is_read_and_a_newer_export_is_refused(run, redis_server, tmp_path):
    stored = shutil.copy(FIXTURES / "cache.sqlite", tmp_path)
    for key, elements in json.loads((FIXTURES / "redis.json").read_text()).items():
        redis_server.call("RPUSH", key, *map(bytes.fromhex, elements))
    imported = tmp_path / "imported.sqlite"
    run("cache", "import", FIXTURES / "export.parquet", "--cache", imported, *HIGHS)
    for location in (stored, redis_server.url, imported):
        with closing(open_store(location)) as store:
            found = [(each.selected.tolist(), each.margin) for each in stored_entries(store, A)]
        assert found == [([0, 4], 1.0), ([2, 3], 0.1)]

    table = pq.read_table(FIXTURES / "export.parquet")
    pq.write_table(table.replace_schema_metadata({"amortilp.format": "2"}), tmp_path / "newer")
    assert "newer format" in run("cache", "import", tmp_path / "newer", "--cache", stored, status=2)
