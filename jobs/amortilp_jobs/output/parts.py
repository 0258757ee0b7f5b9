"""The parts of an output. Each appears whole or not at all, with a receipt of how it was made."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from amortilp.corpus.formats import FORMAT, FORMAT_KEY, open_parquet, read_json, write_json
from amortilp.engine.counters import Counters
from amortilp.files.location import Location
from amortilp_jobs.output.manifest import Manifest

RECEIPT_KEY = "amortilp.part"
PART_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*-[0-9a-f]{12}\.(parquet|jsonl)")

Rows: TypeAlias = pa.RecordBatch | pa.Table


@dataclass(frozen=True)
class Receipt:
    """`identity` is a digest of the part's input and of all that decides its answers.

    `inference_steps` are those of `counters.seconds` that the engine timed, and not the job.
    """

    part: str
    identity: str
    options: dict[str, Any]
    counters: Counters = field(default_factory=Counters)
    counts: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    inference_steps: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "counters": self.counters.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Receipt":
        known = {name: data[name] for name in cls.__dataclass_fields__}
        known["counters"] = Counters.from_json(data["counters"])
        return cls(**known)


def part_name(chunk: str, suffix: str) -> str:
    """A safe file name that shows the chunk's, and sorts as that does in all but odd cases."""
    digest = hashlib.sha256(chunk.encode(errors="backslashreplace")).hexdigest()[:12]
    slug = re.sub(r"[^A-Za-z0-9_]+", "-", chunk.replace(".parquet", "")).strip("-_") or "part"
    return f"{slug if len(slug) <= 150 else slug[:100] + slug[-50:]}-{digest}.{suffix}"


def stem_of(part: str) -> str:
    return part.rpartition(".")[0]


def receipt_name(part: str) -> str:
    """JSON Lines has no footer, so its receipt lies beside it."""
    return f"_{part}.receipt"


def failure_name(part: str) -> str:
    return f"_{part}.failed"


def write_part(
    out: Location,
    part: str,
    schema: pa.Schema,
    rows: Iterable[Rows],
    finish: Callable[[float], Receipt],
) -> Receipt:
    """Stream the rows into a part. `finish` gets the seconds spent writing, for the receipt."""
    with (out / part).replacing() as file:
        if part.endswith(".parquet"):
            return _write_parquet(file, schema, rows, finish)
        receipt = finish(_write_all(rows, lambda some: file.write(_json_lines(some))))
        size = file.tell()
    write_json(out / receipt_name(part), {**receipt.to_json(), "bytes": size})
    return receipt


def _write_parquet(
    file: IO[bytes], schema: pa.Schema, rows: Iterable[Rows], finish: Callable[[float], Receipt]
) -> Receipt:
    # Trying a dictionary on values that never repeat would double the time to write.
    repeating = [name for name in _leaves(schema) if name not in ("id", "objective")]
    with pq.ParquetWriter(file, schema, compression="snappy", use_dictionary=repeating) as writer:
        receipt = finish(_write_all(rows, writer.write))
        footer = {FORMAT_KEY: str(FORMAT), RECEIPT_KEY: json.dumps(receipt.to_json())}
        writer.add_key_value_metadata(footer)
    return receipt


def _leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[str]:
    """The paths by which Parquet knows the columns."""
    for column in fields:
        kind, path = column.type, prefix + column.name
        if pa.types.is_list(kind):
            yield from _leaves([kind.value_field.with_name("element")], f"{path}.list.")
        elif pa.types.is_struct(kind):
            yield from _leaves(kind, f"{path}.")
        else:
            yield path


def _write_all(rows: Iterable[Rows], write: Callable[[Rows], object]) -> float:
    seconds = 0.0
    for some in rows:
        start = time.perf_counter()
        write(some)
        seconds += time.perf_counter() - start
    return seconds


def _json_lines(rows: Rows) -> bytes:
    lines = (json.dumps(row, ensure_ascii=False, default=str) for row in rows.to_pylist())
    text = "".join(f"{line}\n" for line in lines)
    # JSON allows these in a string, but some readers end a line at them.
    return re.sub("[\x85\u2028\u2029]", lambda match: json.dumps(match[0])[1:-1], text).encode()


class ForeignFile(Exception):
    """A sound Parquet file that amortilp did not write as this part."""


def read_receipt(out: Location, part: str) -> Receipt | None:
    """The part's receipt; None if the part is absent or damaged."""
    try:
        if part.endswith(".jsonl"):
            data = read_json(out / receipt_name(part))
            whole = data and [data["bytes"]] == [file.size for file in (out / part).files()]
            return Receipt.from_json(data) if data and whole else None
        with open_parquet(out / part) as parquet:
            footer = parquet.metadata.metadata or {}
    except (FileNotFoundError, pa.ArrowInvalid):
        return None
    except OSError as error:
        if "thrift" in str(error).lower():  # How pyarrow reports a garbled footer.
            return None
        raise
    try:
        receipt = Receipt.from_json(json.loads(footer[RECEIPT_KEY.encode()]))
    except (KeyError, TypeError, ValueError):
        raise ForeignFile(part) from None
    if receipt.part != part:
        raise ForeignFile(part)
    return receipt


def read_rows(out: str | os.PathLike[str] | Location) -> Iterator[dict[str, Any]]:
    """The rows of an output's finished parts, in the order of the input."""
    folder = Location.of(out)
    present = set(folder.names())
    for part in (entry.part for entry in Manifest.read(folder).parts if entry.part in present):
        if part.endswith(".jsonl"):
            with (folder / part).open() as file:
                yield from map(json.loads, file)
        else:
            with open_parquet(folder / part) as parquet:
                for records in parquet.iter_batches(1024):
                    yield from records.to_pylist()
