"""The checksum in a Parquet part's footer, which covers every other byte of the file.

Parquet's own checksums cover the pages, but not their headers, the names or the types.
"""

from typing import IO

from xxhash import xxh3_128

KEY = "amortilp.checksum"
BLANK = "0" * 32
# A footer stores a key, then a tag and the value's length, and then the value.
_BEFORE_THE_VALUE = KEY.encode() + bytes([0x18, len(BLANK)])


def write_with_checksum(file: IO[bytes], parquet: bytes) -> None:
    """Write a Parquet file whose footer has `BLANK` under `KEY`, with that filled in."""
    head, _, tail = _split(parquet)
    file.writelines([head, _checksum(head, tail), tail])


def is_intact(parquet: bytes) -> bool | None:
    """Whether the file is as it was written; None if it has no checksum."""
    if _BEFORE_THE_VALUE not in parquet:
        return None
    head, stored, tail = _split(parquet)
    return stored == _checksum(head, tail)


def _split(parquet: bytes) -> tuple[memoryview, memoryview, memoryview]:
    start, view = parquet.rindex(_BEFORE_THE_VALUE) + len(_BEFORE_THE_VALUE), memoryview(parquet)
    return view[:start], view[start : start + len(BLANK)], view[start + len(BLANK) :]


def _checksum(head: memoryview, tail: memoryview) -> bytes:
    digest = xxh3_128(head)
    digest.update(tail)
    return digest.hexdigest().encode()
