"""What a cache holds."""

from collections import Counter
from dataclasses import dataclass, field

from amortilp.cache.stores.store import Store
from amortilp.cache.upkeep.diagrams import DiagramCounts, count_diagrams
from amortilp.cache.upkeep.scanning import Snapshot, snapshot_of

_LARGEST_SHOWN = 10


@dataclass(frozen=True)
class ClassStatistics:
    key: str
    variables: int
    rows: int
    entries: int
    solutions: int
    bytes: int


@dataclass
class Statistics:
    """`bytes` counts records and constraints, without what the store adds to keep them."""

    classes: int = 0
    entries: int = 0
    solutions: int = 0
    bytes: int = 0
    damaged_entries: int = 0
    damaged_classes: int = 0
    by_solver: dict[str, int] = field(default_factory=dict)
    largest_classes: list[ClassStatistics] = field(default_factory=list)
    diagrams: DiagramCounts = field(default_factory=DiagramCounts)


def gather_statistics(store: Store) -> Statistics:
    total = Statistics(diagrams=count_diagrams(store))
    for key in store.class_keys():
        if snapshot := snapshot_of(store, key):
            _add_class(total, snapshot)
    return total


def _add_class(total: Statistics, snapshot: Snapshot) -> None:
    equivalence_class = snapshot.equivalence_class
    if equivalence_class is None:
        total.damaged_classes += 1
        return
    by_solver: Counter[str] = Counter()
    solutions, size = set(), len(equivalence_class.to_bytes())
    for record, entry in snapshot:
        size += len(record)
        if entry is None:
            total.damaged_entries += 1
        else:
            by_solver[entry.solver] += 1
            solutions.add(entry.selected.tobytes())

    shape = equivalence_class.n_vars, equivalence_class.rows.n_rows
    added = ClassStatistics(equivalence_class.key, *shape, by_solver.total(), len(solutions), size)
    total.classes += 1
    total.entries += added.entries
    total.solutions += added.solutions
    total.bytes += added.bytes
    total.by_solver = dict(by_solver + Counter(total.by_solver))
    largest = sorted([*total.largest_classes, added], key=lambda each: -each.entries)
    total.largest_classes = largest[:_LARGEST_SHOWN]
