"""The canonical form of a set of constraints, and the class key that follows from it.

Rows are changed only in sign, order, zeros and duplicates. Rescaling one would change what is
feasible in floating point. Caches are keyed by this form, so it is part of their format.
"""

import hashlib
import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from amortilp.arrays import Ints, offsets_of
from amortilp.model.rows import ROW_TOLERANCE, Rows

_HEADER = struct.Struct("<3q")
_LAYOUT = ("<i8", "<i8", "<f8", "<f8", "<f8")


@dataclass(frozen=True, eq=False)
class EquivalenceClass:
    """A feasible set. Instances of one class differ only in their scores."""

    n_vars: int
    rows: Rows

    @cached_property
    def key(self) -> str:
        """The SHA-256 of `to_bytes()`, in hexadecimal."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def to_bytes(self) -> bytes:
        """The counts of variables, rows and non-zeros, then the five arrays, little-endian."""
        header = _HEADER.pack(self.n_vars, self.rows.n_rows, len(self.rows.indices))
        arrays = (np.asarray(array, kind) for array, kind in zip(self.rows, _LAYOUT, strict=True))
        return header + b"".join(array.tobytes() for array in arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "EquivalenceClass":
        """The inverse of `to_bytes`, for bytes whose SHA-256 the caller has checked."""
        n_vars, n_rows, n_terms = _HEADER.unpack_from(data)
        starts = _HEADER.size + 8 * offsets_of([n_rows + 1, n_terms, n_terms, n_rows, n_rows])
        arrays = (
            np.frombuffer(data[start:end], kind).copy()
            for (start, end), kind in zip(pairwise(starts), _LAYOUT, strict=True)
        )
        return cls(n_vars, Rows(*arrays))


def canonicalize(n_vars: int, rows: Rows) -> tuple[EquivalenceClass, Ints]:
    """The class of these constraints, and the canonical row that each given row became.

    A row that says nothing becomes −1.
    """
    rows = _with_positive_leads(_with_sorted_terms(n_vars, rows))
    unbounded = (rows.lower == -np.inf) & (rows.upper == np.inf)
    empty = rows.indptr[1:] == rows.indptr[:-1]
    zero_holds = (rows.lower <= ROW_TOLERANCE) & (rows.upper >= -ROW_TOLERANCE)
    kept = np.flatnonzero(~(unbounded | (empty & zero_holds))).tolist()

    texts = _row_texts(rows)
    example = {texts[row]: row for row in kept}
    rank = {text: position for position, text in enumerate(sorted(example))}
    order = np.array([example[text] for text in rank], np.int64)
    became = np.array([rank.get(text, -1) for text in texts], np.int64)
    return EquivalenceClass(n_vars, rows.take(order)), became


def _with_sorted_terms(n_vars: int, rows: Rows) -> Rows:
    """Each row with its variables ascending, repeats added up and zeros dropped."""
    cells = rows.row_of_term() * n_vars + rows.indices
    order = cells.argsort(kind="stable")  # Quick on terms that are nearly in order, as most are.
    if np.diff(cells[order]).all() and rows.coefficients.all():
        return rows._replace(indices=rows.indices[order], coefficients=rows.coefficients[order])
    cells, cell_of_term = np.unique(cells, return_inverse=True)
    coefficients = np.bincount(cell_of_term, rows.coefficients)
    row, indices = np.divmod(cells[coefficients != 0], n_vars)
    indptr = offsets_of(np.bincount(row, minlength=rows.n_rows))
    return Rows(indptr, indices, coefficients[coefficients != 0], rows.lower, rows.upper)


def _with_positive_leads(rows: Rows) -> Rows:
    """Each row negated if its first coefficient is negative. Adding 0.0 turns −0.0 into 0.0."""
    lengths = rows.indptr[1:] - rows.indptr[:-1]
    leads = np.append(rows.coefficients, 0.0)[rows.indptr[:-1]]
    negate = np.where(lengths > 0, leads < 0, rows.upper < 0)
    return Rows(
        rows.indptr,
        rows.indices,
        np.where(negate.repeat(lengths), -rows.coefficients, rows.coefficients),
        np.where(negate, -rows.upper, rows.lower) + 0.0,
        np.where(negate, -rows.lower, rows.upper) + 0.0,
    )


def _row_texts(rows: Rows) -> list[tuple[bytes, bytes]]:
    """The terms and bounds of each row as big-endian bytes, which sort rows by their variables."""
    terms = np.column_stack([rows.indices, rows.coefficients]).astype(">f8").tobytes()
    bounds = np.column_stack([rows.lower, rows.upper]).astype(">f8").tobytes()
    return [
        (terms[start:end], bounds[16 * row : 16 * row + 16])
        for row, (start, end) in enumerate(pairwise((16 * rows.indptr).tolist()))
    ]
