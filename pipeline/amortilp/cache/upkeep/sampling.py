"""Seeded samples of a class's records, taken in one pass and in bounded memory."""

from collections import Counter
from hashlib import sha256

from amortilp.cache.entry import CHECKSUM_BYTES


def lot_of(record: bytes, seed: int) -> bytes:
    """A random rank that depends only on the record, so that its copies draw the same one."""
    return sha256(b"%d:%b" % (seed, record[:CHECKSUM_BYTES])).digest()


class Sample:
    """At most `size` distinct records, or with `per_solution` that many of each solution.

    A class's sample takes one record of each solution first, so that rare solutions survive. The
    rest is uniform, so that common ones keep entries in proportion to their use.
    """

    def __init__(self, size: int, seed: int, *, per_solution: bool) -> None:
        self._size = size
        self._seed = seed
        self._per_solution = per_solution
        self._pool: dict[bytes, bytes] = {}  # Each record's solution, oldest record first.
        self._thin_at = 2 * size

    def add(self, record: bytes, solution: bytes) -> None:
        self._pool.setdefault(record, solution)
        if len(self._pool) > self._thin_at:
            self._thin()

    def records(self) -> list[bytes]:
        """The sample, oldest first."""
        self._thin()
        return list(self._pool)

    def _thin(self) -> None:
        """What loses now would lose against more records too, so thinning early is exact."""
        seen: Counter[bytes] = Counter()
        firsts, others = [], []
        for record in sorted(self._pool, key=lambda record: lot_of(record, self._seed)):
            solution = self._pool[record]
            seen[solution] += 1
            if seen[solution] == 1:
                firsts.append(record)
            elif seen[solution] <= self._size:
                others.append(record)
        kept = set((firsts + others)[: None if self._per_solution else self._size])
        self._pool = {record: self._pool[record] for record in self._pool if record in kept}
        self._thin_at = 2 * max(self._size, len(kept))
