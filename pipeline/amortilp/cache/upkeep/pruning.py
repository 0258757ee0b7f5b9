"""Pruning a class: sample its entries, then drop those that the others already prove."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from amortilp.cache.entry import Entry, decode
from amortilp.cache.stores.store import Store
from amortilp.cache.upkeep.sampling import Sample
from amortilp.cache.upkeep.scanning import snapshot_of
from amortilp.cache.upkeep.tally import Tally
from amortilp.errors import InputError, check_choice
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs.groups import find_groups
from amortilp.proofs.redundancy import choose_provers


@dataclass(frozen=True)
class PruneOptions:
    sample: int
    sample_per: str
    seed: int
    dry_run: bool

    def __post_init__(self) -> None:
        check_choice("unit of sampling", self.sample_per, ("class", "solution"))
        if self.sample < 1:
            raise InputError(f"the sample must hold at least 1 entry, not {self.sample}")


@dataclass(frozen=True)
class Pruned(Tally):
    """Entries that were published during the pruning are in none of these counts."""

    classes: int = 0
    entries_before: int = 0
    entries_after: int = 0
    bytes_before: int = 0
    bytes_after: int = 0
    redundant: int = 0
    not_sampled: int = 0
    """Entries outside the sample, and second copies."""
    damaged: int = 0
    damaged_classes: int = 0
    changed_classes: int = 0
    """Left as they were, because something else pruned, cleared or evicted them meanwhile."""
    diagrams: int = 0
    damaged_diagrams: int = 0


def prune_class(store: Store, key: str, options: PruneOptions) -> Pruned:
    """The store is written once, in one step, so a pruner may be killed at any time."""
    snapshot = snapshot_of(store, key)
    if snapshot is None:
        return Pruned(changed_classes=1)
    if snapshot.equivalence_class is None:
        return Pruned(damaged_classes=1)

    sample = Sample(options.sample, options.seed, per_solution=options.sample_per == "solution")
    count = size = damaged = 0
    for record, entry in snapshot:
        count, size = count + 1, size + len(record)
        if entry is None:
            damaged += 1
        else:
            sample.add(record, entry.selected.tobytes())
    sampled = sample.records()
    entries = [entry for entry in decode(snapshot.equivalence_class, sampled) if entry]
    kept = [sampled[position] for position in worth_keeping(snapshot.equivalence_class, entries)]

    unchanged = Pruned(1, count, count, size, size)
    if len(kept) == count:  # A swap would only make every worker read the class again.
        return unchanged
    if not options.dry_run and not store.replace(key, snapshot.end, kept):
        return replace(unchanged, changed_classes=1)
    return replace(
        unchanged,
        entries_after=len(kept),
        bytes_after=sum(map(len, kept)),
        redundant=len(sampled) - len(kept),
        not_sampled=count - damaged - len(sampled),
        damaged=damaged,
    )


def worth_keeping(equivalence_class: EquivalenceClass, entries: Sequence[Entry]) -> list[int]:
    """The positions of the entries to keep, ascending. One of them proves each of the others.

    `entries` come oldest first, and are tried newest first: each was a miss for those before it,
    so only a newer entry is likely to prove an older one.
    """
    by_solution = defaultdict(list)
    for position in reversed(range(len(entries))):
        by_solution[entries[position].selected.tobytes()].append(position)
    if len(by_solution) == len(entries):
        return list(range(len(entries)))

    groups = find_groups(equivalence_class.n_vars, equivalence_class.rows)
    kept: list[int] = []
    for positions in by_solution.values():
        scores = np.array([entries[position].scores for position in positions])
        margins = np.array([entries[position].margin for position in positions])
        prover = np.empty(len(positions), np.int64)
        choose_provers(groups, scores, margins, entries[positions[0]].y, prover)
        kept.extend(positions[each] for each in set(prover.tolist()))
    return sorted(kept)
