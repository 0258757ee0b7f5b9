"""What came of compiling a class, and the checksummed record that a store keeps for it.

A record is, little-endian and without padding:

    checksum      16 bytes    the start of SHA-256(class key, the rest of the record)
    version       1 byte
    work          int64       the budget that compiling had

That is all for a class that overflowed. A diagram goes on:

    counts        3 int32     variables, nodes, and the number of the root
    order         int32 a variable
    level, low, high          int32 a node, each
    constraints   to the end, so that the diagram can be compiled again
"""

import struct
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from amortilp.cache.entry import CHECKSUM_BYTES
from amortilp.model.canonical import EquivalenceClass
from amortilp.proofs.diagram import Diagram

DIAGRAM_VERSION = 1
_HEADER = struct.Struct("<Bq")
_COUNTS = struct.Struct("<3I")


class Compiled(NamedTuple):
    """A class's diagram, or None if it overflowed a budget of `work`."""

    diagram: Diagram | None
    work: int


def encode_diagram(equivalence_class: EquivalenceClass, compiled: Compiled) -> bytes:
    body = _HEADER.pack(DIAGRAM_VERSION, compiled.work)
    if diagram := compiled.diagram:
        body += _COUNTS.pack(len(diagram.order), diagram.n_nodes, diagram.root)
        body += np.concatenate(diagram[:4], dtype="<i4").tobytes() + equivalence_class.to_bytes()
    return _checksum(equivalence_class.key, body) + body


def decode_diagram(key: str, record: bytes) -> tuple[Compiled, bytes] | None:
    """What a record holds and its unchecked constraints, or None if it cannot be used."""
    body = record[CHECKSUM_BYTES:]
    if _checksum(key, body) != record[:CHECKSUM_BYTES]:
        return None
    try:
        version, work = _HEADER.unpack_from(body)
        if version != DIAGRAM_VERSION:
            return None
        if len(body) == _HEADER.size:
            return Compiled(None, work), b""
        n_vars, n_nodes, root = _COUNTS.unpack_from(body, _HEADER.size)
        start = _HEADER.size + _COUNTS.size
        numbers = np.frombuffer(body, "<i4", n_vars + 3 * n_nodes, start).astype(np.int32)
    except (struct.error, ValueError):
        return None
    level, low, high = numbers[n_vars:].reshape(3, n_nodes)
    diagram = Diagram(numbers[:n_vars], level, low, high, root)
    constraints = body[start + numbers.nbytes :]
    return (Compiled(diagram, work), constraints) if diagram.is_well_formed() else None


def _checksum(key: str, body: bytes) -> bytes:
    return sha256(key.encode() + body).digest()[:CHECKSUM_BYTES]
