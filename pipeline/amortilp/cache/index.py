"""A worker's copy of one class's entries, in the contiguous arrays that the proofs search."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amortilp.arrays import Flags, Floats, Ints
from amortilp.cache.entry import Entry
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs.margin import END, Entries

MAX_ENTRIES = 50_000
MAX_BYTES = 64 << 20


class Index:
    """Bounded: when it is full, the older half goes."""

    def __init__(self, equivalence_class: EquivalenceClass) -> None:
        self._class = equivalence_class
        self._limit = min(MAX_ENTRIES, max(MAX_BYTES // (8 * equivalence_class.n_vars + 8), 2))
        self.clear()

    def __len__(self) -> int:
        return len(self._solution_of)

    @property
    def nbytes(self) -> int:
        """Its arrays, and an estimate for the Python objects beside them."""
        return self.entries.scores.nbytes + self.entries.selected.nbytes + 300 * len(self)

    def clear(self) -> None:
        none, scores = np.zeros(0, np.int64), np.zeros((0, self._class.n_vars))
        starts = np.zeros(1, np.int64)
        self.entries = Entries(0, starts, none, none, none, scores, np.zeros(0), np.zeros(0))
        self._solution_of: list[int] = []
        self._solutions: dict[bytes, int] = {}
        self._seen: set[tuple[int, float]] = set()

    def knows(self, y: Flags) -> bool:
        """Whether an entry has this solution."""
        return np.flatnonzero(y).tobytes() in self._solutions

    def entries_of(self, y: Flags) -> Ints:
        """The positions of the entries that have this solution."""
        solution = self._solutions.get(np.flatnonzero(y).tobytes(), END)
        return np.flatnonzero(np.array(self._solution_of) == solution)

    def extend(self, entries: Iterable[Entry]) -> None:
        """Add entries, oldest first. Repeats are skipped, and so is any that is not feasible."""
        for entry in entries:
            if len(entry.scores) == self._class.n_vars:
                self._add(entry.scores, np.asarray(entry.selected, np.int64), entry.margin)

    def _add(self, scores: Floats, selected: Ints, margin: float) -> None:
        identity = hash(scores.tobytes()), margin
        if identity in self._seen:
            return
        if len(self) >= self._limit:
            self._drop_older_half()
        solution = self._solutions.get(selected.tobytes())
        if solution is None:
            if not self._is_feasible(selected):
                return
            solution = self._add_solution(selected)
        position, old = len(self), self.entries
        if position == len(old.older):
            self.entries = old._replace(
                older=_with_room(old.older, position + 1),
                scores=_with_room(old.scores, position + 1),
                margins=_with_room(old.margins, position + 1),
            )
        entries = self.entries
        entries.scores[position], entries.margins[position] = scores, margin
        entries.older[position], entries.newest[solution] = entries.newest[solution], position
        self._solution_of.append(solution)
        self._seen.add(identity)

    def _is_feasible(self, selected: Ints) -> bool:
        y = np.zeros(self._class.n_vars, np.bool_)
        y[selected[(selected >= 0) & (selected < len(y))]] = True
        return y.sum() == len(selected) and self._class.rows.hold_for(y)

    def _add_solution(self, selected: Ints) -> int:
        old = self.entries
        solution, start = old.n_solutions, old.starts[old.n_solutions]
        end = start + len(selected)
        self.entries = new = old._replace(
            n_solutions=solution + 1,
            starts=_with_room(old.starts, solution + 2),
            selected=_with_room(old.selected, end),
            newest=_with_room(old.newest, solution + 1),
            values=_with_room(old.values, solution + 1),
        )
        new.selected[start:end], new.starts[solution + 1], new.newest[solution] = selected, end, END
        self._solutions[selected.tobytes()] = solution
        return solution

    def _drop_older_half(self) -> None:
        old, solution_of = self.entries, self._solution_of
        self.clear()
        for position in range(len(solution_of) // 2, len(solution_of)):
            solution = solution_of[position]
            selected = old.selected[old.starts[solution] : old.starts[solution + 1]]
            self._add(old.scores[position], selected, float(old.margins[position]))


def _with_room(array: NDArray[Any], size: int) -> NDArray[Any]:
    """`array`, or a copy half as long again, if it has fewer than `size` items."""
    if len(array) >= size:
        return array
    longer = np.empty((size + size // 2, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
