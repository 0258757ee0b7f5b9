"""A first look at a corpus, from its shards' footers: enough to refuse it or to plan a job."""

import logging
import re
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from amortilp.corpus.formats import READ_ERRORS, is_damage, map_files, open_parquet, unreadable
from amortilp.corpus.layout import Columns, Types, carries_constraints, given_columns, shard_types
from amortilp.corpus.pandas_index import index_columns, range_indexes
from amortilp.corpus.ranges import RowRange, cut
from amortilp.corpus.structures import FOLDER, REQUIRED, StructureTable
from amortilp.errors import InputError, StoreDown
from amortilp.files.location import File, Location

logger = logging.getLogger("amortilp")

_LIKE_A_SHARD = re.compile(r"\.(parq|pq)(uet)?(\.\w+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Shard:
    """One file of instances. An unreadable one has an error, and an empty one has no ranges.

    With `unread`, the error lies with the disk, the store or the memory, and not with the file.
    """

    file: File
    types: Types = field(default_factory=dict)
    ranges: list[RowRange] = field(default_factory=list)
    error: str | None = None
    unread: bool = False


@dataclass(frozen=True)
class Survey:
    """`given` is the columns that reach the output, and `origins` the input's names for them."""

    shards: list[Shard]
    structures: StructureTable
    given: pa.Schema
    origins: dict[str, str]


def survey(corpus: Location, columns: Columns, most_rows: int | None = None) -> Survey:
    """Raises `InputError` for a missing column, a malformed structure or nothing to read."""
    if len(set(vars(columns).values())) < 3:
        raise InputError("the id, the structure and the scores must be three different columns")
    look = partial(_look_at, columns=columns, most_rows=most_rows)
    shards = map_files(look, _shard_files(corpus), corpus)
    if all(shard.error for shard in shards):
        raise InputError(f"{shards[0].file.location} {shards[0].error}")
    filled = [shard for shard in shards if shard.ranges]
    structures = StructureTable(structures_folder(corpus))
    structures.validate()
    for shard in filled:
        if not structures and not carries_constraints(shard.types):
            raise InputError(
                f"{structures_folder(corpus)} holds no structures: write them there as Parquet, "
                f"or give {shard.file.name} the columns {', '.join(REQUIRED)}"
            )
    _warn_of_unused_columns(filled)
    return Survey(shards, structures, *given_columns((shard.types for shard in filled), columns))


def structures_folder(corpus: Location) -> Location:
    """A single shard, given in place of its folder, uses the structures beside it."""
    return (corpus.parent if corpus.is_file() else corpus) / FOLDER


def _shard_files(corpus: Location) -> list[File]:
    files = corpus.files()
    if corpus.is_file():
        return files
    if shards := [file for file in files if file.name.lower().endswith(".parquet")]:
        others = {file.name for file in files} - {file.name for file in shards}
        if skipped := sorted(filter(_LIKE_A_SHARD.search, others)):
            which = skipped[0] + f" and {len(skipped) - 1:,} more" * (len(skipped) > 1)
            logger.warning("skipped %s: only files named *.parquet are shards", which)
        return shards
    if not files and not corpus.exists():
        raise InputError(f"{corpus} does not exist")
    example = f" (it has {files[0].name})" if files else ""
    raise InputError(
        f"{corpus} holds no shards{example}: they are files named *.parquet, "
        "outside names that start with _ or a dot"
    )


def _warn_of_unused_columns(shards: list[Shard]) -> None:
    """`sense` also means a word's sense, so such a column is no reason to refuse a corpus."""
    named = {name for each in shards if not carries_constraints(each.types) for name in each.types}
    if unused := [name for name in ("sense", "lower", "upper") if name in named]:
        logger.warning(
            "copied to the output with no effect on the answers: the shards' %s. "
            "Sense and bounds come from %s",
            ", ".join(unused),
            FOLDER,
        )


def _look_at(file: File, columns: Columns, most_rows: int | None) -> Shard:
    try:
        with open_parquet(file.location) as parquet:
            schema, ranges = parquet.schema_arrow, cut(file, parquet.metadata, most_rows)
    except StoreDown:
        raise
    except READ_ERRORS as error:
        return Shard(file, error=unreadable(error), unread=not is_damage(error))
    if not ranges:  # Writers guess the types of an empty table, or leave its columns out.
        return Shard(file)
    for name in index_columns(schema, ranges[0].total):
        schema = schema.append(pa.field(name, pa.int64()))
    try:
        return Shard(file, shard_types(file.name, schema, columns), ranges)
    except InputError as error:
        raise InputError(f"{file.location}: {error}{_index_hint(schema, columns)}") from None


def _index_hint(schema: pa.Schema, columns: Columns) -> str:
    """A table that pandas partitions keeps the whole one's index in every footer."""
    if columns.id in range_indexes(schema) and columns.id not in schema.names:
        return "; to store pandas's index as a column, write with to_parquet(index=True)"
    return ""
