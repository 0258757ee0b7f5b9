"""What pruning removes from a cache, and what that costs in solver calls.

    python benchmarks/pruning.py CORPUS

A cache is built from the first half of the corpus under `margin`. The second half is then solved
from a copy of it as built, and from a pruned copy. These figures are counts, which a busy machine
does not change. The last one is a time: `--time-only` gives it without the long solves.
"""

import argparse
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from amortilp.cache.entry import Entry, encode
from amortilp.cache.shared import open_cache
from amortilp.cache.stores.memory_store import MemoryStore
from amortilp.cache.stores.store import Addition
from amortilp.cache.stores.table import open_store
from amortilp.cache.upkeep.pruning import Pruned, PruneOptions, prune_class
from amortilp.corpus.reader import read_corpus
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.model.structure import Structure, definition_of
from amortilp_jobs.bench.instances import window

DEFAULTS = PruneOptions(sample=5000, sample_per="class", seed=0, dry_run=False)


def rows_of(batches, start, stop):
    for batch in batches:
        first, last = max(start, 0), min(stop, len(batch))
        if first < last:
            yield window(batch, first, last)
        start, stop = start - len(batch), stop - len(batch)


def solver_share(batches, cache, solver):
    with Engine(Options(scheme="margin", solver=solver), open_cache(cache)) as engine:
        for batch in batches:
            engine.answer(batch)
        counters = engine.take_counters()
    return counters.solver_instances / counters.instances


def measure_effect(corpus, solver, folder):
    batches = list(read_corpus(corpus))
    count = sum(map(len, batches))
    built, smaller = folder / "built.sqlite", folder / "pruned.sqlite"
    solver_share(rows_of(batches, 0, count // 2), built, solver)
    shutil.copy(built, smaller)
    with closing(open_store(smaller)) as store:
        pruned = sum((prune_class(store, key, DEFAULTS) for key in store.class_keys()), Pruned())

    print("| Cache | Entries | MB | Solver share of the second half |\n|---|---|---|---|")
    for name, cache, entries, size in [
        ("As built", built, pruned.entries_before, pruned.bytes_before),
        ("Pruned", smaller, pruned.entries_after, pruned.bytes_after),
    ]:
        share = solver_share(rows_of(batches, count // 2, count), cache, solver)
        print(f"| {name} | {entries:,} | {size / 1e6:.1f} | {share:.2%} |", flush=True)
    print(
        f"\nPruning removed {1 - pruned.entries_after / pruned.entries_before:.1%}: "
        f"{pruned.redundant:,} proved by others, {pruned.not_sampled:,} outside the sample."
    )


def measure_time(n_groups=10, n_labels=22):
    """One solution, and few entries that prove another, so that most pairs are compared."""
    one_each = np.kron(np.eye(n_groups), np.ones(n_labels))
    equivalence_class = definition_of(Structure(one_each, 1, 1)).equivalence_class
    selected = np.arange(n_groups) * n_labels
    scores = np.random.default_rng(0).random((DEFAULTS.sample, n_groups * n_labels))
    scores[:, selected] += 1
    # Margins just under the distances between entries, so that comparisons stop late.
    records = [encode(equivalence_class.key, Entry(row, selected, 3.0, "")) for row in scores]
    for count in (2, len(records)):  # The first round loads the compiled code.
        store = MemoryStore()
        store.append([Addition(equivalence_class, records[:count])])
        started = time.process_time()
        pruned = prune_class(store, equivalence_class.key, DEFAULTS)
    print(
        f"{pruned.entries_before:,} entries of one solution, with {scores.shape[1]} variables and "
        f"{pruned.redundant} redundant, are pruned in {time.process_time() - started:.1f} s of CPU."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("--solver", default="highs")
    parser.add_argument("--time-only", action="store_true")
    arguments = parser.parse_args()
    if not arguments.time_only:
        if arguments.corpus is None:
            parser.error("give a corpus, or --time-only")
        with tempfile.TemporaryDirectory() as folder:
            measure_effect(arguments.corpus, arguments.solver, Path(folder))
    measure_time()
