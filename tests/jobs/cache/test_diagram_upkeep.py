"""The commands that look after a cache, on diagrams and on classes with lazy rows."""

import base64
import zlib
from contextlib import closing

import pyarrow.parquet as pq
import pytest

from amortilp.cache.diagrams import Compiled, decode_diagram, encode_diagram
from amortilp.cache.stores.table import open_store
from amortilp.proofs.diagram import DEAD
from cache_samples import lazy_class, margins_of, random_entries, store_entries, stored_entries
from diagram_cases import chain, class_of, diagram_of

RIGHT, WRONG, DAMAGED, WIDE = (chain(n_words, 2) for n_words in (2, 3, 4, 5))


@pytest.fixture(params=["sqlite", "redis"])
def cache(request, tmp_path):
    """One diagram that is right, one that lacks a path, one that is damaged, and an overflow."""
    on_redis = request.param == "redis"
    location = request.getfixturevalue("redis_url") if on_redis else tmp_path / "cache.sqlite"
    with closing(open_store(location)) as store:
        for structure in RIGHT, WRONG, DAMAGED, WIDE:
            diagram = None if structure is WIDE else diagram_of(structure)
            if structure is WRONG:
                diagram.low[diagram.root] = DEAD
            record = encode_diagram(class_of(structure), Compiled(diagram, 1))
            store.put_diagram(class_of(structure).key, record + b"!" * (structure is DAMAGED))
    return location


def counts(printed):
    return [printed["diagrams"][name] for name in ("intact", "overflowed", "damaged", "wrong")]


def stored_diagram(location, structure):
    with closing(open_store(location)) as store:
        record = store.diagram(class_of(structure).key)
    return record and decode_diagram(class_of(structure).key, record)[0].diagram


def test_verify_compiles_again_and_drops_the_wrong_and_the_damaged(run, cache):
    assert counts(run("cache", "stats", "--cache", cache, "--json")) == [2, 1, 1, 0]
    assert "2 diagrams with" in run("cache", "stats", "--cache", cache)
    assert counts(run("cache", "verify", "--cache", cache, "--json", status=1)) == [1, 1, 1, 1]
    assert "1 wrong, 1 damaged" in run("cache", "verify", "--cache", cache, "--drop", status=1)
    assert counts(run("cache", "verify", "--cache", cache, "--json")) == [1, 1, 0, 0]
    assert stored_diagram(cache, RIGHT) and not stored_diagram(cache, WRONG)


def test_prune_drops_the_damaged_and_clear_drops_all(run, cache):
    assert run("prune", "--cache", cache, "--dry-run", "--json")["damaged_diagrams"] == 1
    assert "diagrams: 2 kept, 1 damaged and dropped" in run("prune", "--cache", cache)
    assert counts(run("cache", "stats", "--cache", cache, "--json")) == [2, 1, 0, 0]
    assert "compiled for 3 classes" in run("cache", "clear", "--cache", cache)
    assert counts(run("cache", "stats", "--cache", cache, "--json")) == [0, 0, 0, 0]


def test_import_compiles_each_diagram_again(run, cache, tmp_path):
    file, copy = tmp_path / "export.parquet", tmp_path / "copy.sqlite"
    assert "2 diagrams" in run("cache", "export", file, "--cache", cache)
    assert "Compiled 2 diagrams" in run("cache", "import", file, "--cache", copy)
    assert all(stored_diagram(copy, each).same_as(diagram_of(each)) for each in (RIGHT, WRONG))
    assert "Compiled" not in run("cache", "import", file, "--cache", copy)


@pytest.mark.parametrize("cache", ["sqlite"], indirect=True)
def test_import_drops_a_diagram_that_it_cannot_compile(run, cache, tmp_path):
    file, copy = tmp_path / "export.parquet", tmp_path / "copy.sqlite"
    run("cache", "export", file, "--cache", cache)
    footer = dict(pq.read_metadata(file).metadata)
    cut, reordered = (name for name in footer if name.startswith(b"amortilp.diagram."))
    packed = zlib.decompress(base64.b64decode(footer[reordered]))
    footer[reordered] = base64.b64encode(zlib.compress(packed[:4] + b"\xff" + packed[5:]))
    footer[cut] = footer[cut][:40]
    pq.write_table(pq.read_table(file).replace_schema_metadata(footer), file)
    assert "Compiled 0 diagrams again, and dropped 2" in run(
        "cache", "import", file, "--cache", copy
    )


def test_a_class_with_lazy_rows_survives_every_command(run, redis_url, tmp_path):
    file, copy, lazy = tmp_path / "export.parquet", tmp_path / "copy.sqlite", lazy_class()
    with closing(open_store(redis_url)) as store:
        store_entries(store, lazy, random_entries(lazy, 20))
        assert run("prune", "--cache", redis_url, "--json")["entries_before"] == 20
        kept = margins_of(stored_entries(store, lazy))
    run("cache", "export", file, "--cache", redis_url)
    run("cache", "import", file, "--cache", copy, "--sample", "0")
    verified = run("cache", "verify", "--cache", copy, "--sample", "0", "--json")
    assert (verified["classes"], verified["entries"]) == (1, len(kept))
    with closing(open_store(copy)) as store:
        assert margins_of(stored_entries(store, lazy)) == kept != []
