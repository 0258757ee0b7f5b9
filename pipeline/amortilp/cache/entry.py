"""An entry, and the checksummed record that a store keeps for it.

A record is, little-endian and without padding:

    checksum   16 bytes    the start of SHA-256(format version, class key, the rest of the record)
    width      1 byte      4 or 8: the bytes of one score, 4 only where that loses nothing
    margin     float64
    scores     n_vars floats
    solution   n_vars bits, lowest first, filled up to whole bytes
    solver     UTF-8, to the end

The class key in the checksum means that a record copied to another class reads as damaged.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.cache.stores.store import FORMAT_VERSION
from amortilp.model.canonical import EquivalenceClass

CHECKSUM_BYTES = 16
PROVED, CONFIRMED = "proved by ", "confirmed by "
_HEADER = struct.Struct("<Bd")
_SCORES_START = CHECKSUM_BYTES + _HEADER.size


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """A solved instance: under `scores`, every other solution is at least `margin` worse."""

    scores: Floats
    """To be maximised; −inf forbids a variable."""
    selected: Ints
    margin: float
    """Finite and signed: a lower bound, net of the solver's error."""
    solver: str
    """What found the solution and the margin, then what checked them, if anything did."""

    @property
    def is_proved(self) -> bool:
        return PROVED in self.solver

    @property
    def is_checked(self) -> bool:
        """Whether it is proved, or two solvers agree on it."""
        return self.is_proved or CONFIRMED in self.solver

    @property
    def y(self) -> Flags:
        y = np.zeros(len(self.scores), np.bool_)
        y[self.selected] = True
        return y


def encode(class_key: str, entry: Entry) -> bytes:
    scores = np.asarray(entry.scores, "<f8")
    with np.errstate(over="ignore", under="ignore"):
        narrow = scores.astype("<f4")
    stored = narrow if (narrow == scores).all() else scores
    body = (
        _HEADER.pack(stored.itemsize, entry.margin)
        + stored.tobytes()
        + np.packbits(entry.y, bitorder="little").tobytes()
        + entry.solver.encode()
    )
    return sha256(_salt(class_key) + body).digest()[:CHECKSUM_BYTES] + body


def decode(equivalence_class: EquivalenceClass, records: Sequence[bytes]) -> list[Entry | None]:
    """The entry of each record, or None for one that is damaged."""
    salt, n_vars = _salt(equivalence_class.key), equivalence_class.n_vars
    by_width: dict[int, list[int]] = {4: [], 8: []}
    least_size = {width: _solver_start(n_vars, width) for width in by_width}
    for position, record in enumerate(records):
        body = record[CHECKSUM_BYTES:]
        if body and sha256(salt + body).digest()[:CHECKSUM_BYTES] == record[:CHECKSUM_BYTES]:
            width = body[0]
            if width in by_width and len(record) >= least_size[width]:
                by_width[width].append(position)

    entries: list[Entry | None] = [None] * len(records)
    for width, positions in by_width.items():
        if positions:
            decoded = _decode_alike([records[position] for position in positions], n_vars, width)
            for position, entry in zip(positions, decoded, strict=True):
                entries[position] = entry
    return entries


def record_size(n_vars: int) -> int:
    """About the most bytes that a record of a class takes, for sizing pages."""
    return _solver_start(n_vars, 8) + 32


def _decode_alike(records: list[bytes], n_vars: int, width: int) -> Iterator[Entry | None]:
    """Intact records of one width, as rows of one matrix so that numpy does the work."""
    solution_start, solver_start = _SCORES_START + n_vars * width, _solver_start(n_vars, width)
    fixed = b"".join([record[:solver_start] for record in records])
    table = np.frombuffer(fixed, np.uint8).reshape(len(records), solver_start)
    margins = table[:, CHECKSUM_BYTES + 1 : _SCORES_START].copy().view("<f8")[:, 0]
    scores = table[:, _SCORES_START:solution_start].copy().view(f"<f{width}").astype(np.float64)
    y = np.unpackbits(table[:, solution_start:], 1, n_vars, "little").view(np.bool_)
    usable = np.isfinite(margins) & (np.isfinite(scores) | ((scores == -np.inf) & ~y)).all(axis=1)

    selected, start = y.nonzero()[1], 0
    ends = np.count_nonzero(y, axis=1).cumsum().tolist()
    rows = zip(records, scores, ends, margins.tolist(), usable.tolist(), strict=True)
    for record, row, end, margin, is_usable in rows:
        solver = record[solver_start:].decode(errors="replace")
        yield Entry(row, selected[start:end], margin, solver) if is_usable else None
        start = end


def _solver_start(n_vars: int, width: int) -> int:
    return _SCORES_START + n_vars * width + (n_vars + 7) // 8


def _salt(class_key: str) -> bytes:
    return bytes([FORMAT_VERSION]) + bytes.fromhex(class_key)
