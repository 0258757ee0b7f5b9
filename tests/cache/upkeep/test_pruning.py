from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from amortilp.cache.stores.memory_store import MemoryStore
from amortilp.cache.stores.store import Addition
from amortilp.cache.stores.table import open_store
from amortilp.cache.upkeep.pruning import PruneOptions, prune_class, worth_keeping
from amortilp.cache.upkeep.sampling import Sample, lot_of
from amortilp.proofs.groups import find_groups
from amortilp.proofs.margin import entry_proves
from cache_samples import (
    labelling_class,
    margins_of,
    random_entries,
    solved,
    store_entries,
    stored_entries,
)

CLASS = labelling_class()
GROUPS = find_groups(CLASS.n_vars, CLASS.rows)
OPTIONS = PruneOptions(sample=5000, sample_per="class", seed=0, dry_run=False)


def proves(prover, entry):
    same = prover.selected.tolist() == entry.selected.tolist()
    return same and entry_proves(GROUPS, entry.scores, prover.scores, prover.y, prover.margin)


@pytest.mark.parametrize("seed", range(5))
def test_an_entry_stays_only_if_needed_and_goes_only_if_proved(seed):
    entries = random_entries(CLASS, 300, seed)
    kept = [entries[position] for position in worth_keeping(CLASS, entries)]
    assert len(kept) < len(entries) / 2
    provers = [[prover for prover in kept if proves(prover, entry)] for entry in entries]
    assert all(provers)
    assert all([prover] in provers for prover in kept)


def test_of_two_that_prove_each_other_the_newer_stays():
    pair = [solved(CLASS, [0, 9, 0, 0, 9, 0]), solved(CLASS, [0, 9, 1, 0, 9, 0])]
    assert proves(*pair) and proves(*reversed(pair))
    assert worth_keeping(CLASS, pair) == [1]


def test_a_masked_entry_does_not_replace_an_unmasked_one():
    plain = replace(solved(CLASS, [0, 9, 0, 0, 9, 0]), margin=-1.0)
    masked = solved(CLASS, [-np.inf, 9, 0, 0, 9, 0])
    assert worth_keeping(CLASS, [plain, masked]) == [0, 1]


def sample_of(solutions, size, seed=0, per_solution=False):
    sample = Sample(size, seed, per_solution=per_solution)
    for number, solution in enumerate(solutions):
        sample.add(b"%d" % number, solution)
    return [int(record) for record in sample.records()]


def test_a_sample_keeps_rare_solutions_and_follows_its_seed():
    solutions = [b"rare %d" % n if n % 100 == 0 else b"common" for n in range(2000)]
    sample = sample_of(solutions, 50)
    assert len(sample) == 50 and sample == sorted(sample)
    assert {solutions[number] for number in sample} == set(solutions)
    assert sample == sample_of(solutions, 50) != sample_of(solutions, 50, seed=1)


def test_a_sample_taken_in_one_pass_is_the_one_with_the_lowest_lots():
    lowest = sorted(range(1000), key=lambda number: lot_of(b"%d" % number, 0))[:10]
    assert sample_of([b"same"] * 1000, 10) == sorted(lowest)


def test_the_papers_sample_counts_for_each_solution():
    solutions = [b"a"] * 500 + [b"b"] * 30 + [b"c"] * 3
    sample = sample_of(solutions, 10, per_solution=True)
    assert Counter(solutions[number] for number in sample) == {b"a": 10, b"b": 10, b"c": 3}


def test_the_counts_add_up_and_a_dry_run_changes_nothing():
    store, entries = MemoryStore(), random_entries(CLASS, 200)
    store_entries(store, CLASS, entries + entries[:5])
    store.append([Addition(CLASS, [b"junk"])])
    ends = store.ends([CLASS.key])
    expected = prune_class(store, CLASS.key, replace(OPTIONS, sample=150, dry_run=True))
    assert store.ends([CLASS.key]) == ends
    pruned = prune_class(store, CLASS.key, replace(OPTIONS, sample=150))
    assert pruned == expected
    assert (pruned.entries_before, pruned.not_sampled, pruned.damaged) == (206, 55, 1)
    assert pruned.entries_after == 150 - pruned.redundant == len(stored_entries(store, CLASS))


def test_a_class_with_nothing_to_drop_is_not_swapped():
    store = MemoryStore()
    store_entries(store, CLASS, random_entries(CLASS, 1))
    ends = store.ends([CLASS.key])
    assert prune_class(store, CLASS.key, OPTIONS).entries_after == 1
    assert store.ends([CLASS.key]) == ends


def prune_with(url, monkeypatch, meanwhile):
    """Prune, and let another client act between the reading and the swap."""
    with closing(open_store(url)) as store, closing(open_store(url)) as other:
        store_entries(store, CLASS, random_entries(CLASS, 200))
        swap = store.replace
        monkeypatch.setattr(store, "replace", lambda *given: (meanwhile(other), swap(*given))[1])
        return prune_class(store, CLASS.key, OPTIONS), stored_entries(other, CLASS)


def test_entries_published_meanwhile_survive(redis_url, monkeypatch):
    late = random_entries(CLASS, 7, seed=1)
    pruned, left = prune_with(redis_url, monkeypatch, lambda it: store_entries(it, CLASS, late))
    assert margins_of(left[pruned.entries_after :]) == margins_of(late)


def test_the_slower_of_two_pruners_gives_way(redis_url, monkeypatch):
    smaller = replace(OPTIONS, sample=3)
    pruned, left = prune_with(
        redis_url, monkeypatch, lambda it: prune_class(it, CLASS.key, smaller)
    )
    assert (pruned.changed_classes, pruned.redundant, len(left)) == (1, 0, 3)


def test_a_full_server_can_be_pruned(redis_server):
    with closing(open_store(redis_server.url)) as store:
        store_entries(store, CLASS, random_entries(CLASS, 200))
    redis_server.call("CONFIG", "SET", "maxmemory", 1)
    with closing(open_store(redis_server.url)) as store:
        pruned = prune_class(store, CLASS.key, OPTIONS)
        assert 0 < len(stored_entries(store, CLASS)) == pruned.entries_after < 200
