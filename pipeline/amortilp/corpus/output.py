"""The output's columns: what was given, and the answers."""

from collections.abc import Collection, Mapping
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from amortilp.arrays import Flags, offsets_of
from amortilp.corpus import arrow
from amortilp.engine.batch import SOURCES, STATUSES, Alternatives, Answers, Batch
from amortilp.errors import InputError
from amortilp.model.structure import Structure

ANSWER_FIELDS = {
    "status": pa.string(),
    "selected": pa.list_(pa.int32()),
    "objective": pa.float64(),
    "selected_names": pa.list_(pa.string()),
    "loss_bound": pa.float64(),
    "source": pa.string(),
    "error": pa.string(),
}
ALTERNATIVES = "amortilp_alternatives"
_ALTERNATIVE = pa.struct({name: ANSWER_FIELDS[name] for name in ("selected", "objective")})
_CODED = ("structure", "status", "source")
_RESERVED_PREFIX = "amortilp_"

_names: WeakKeyDictionary[Structure, pa.Array] = WeakKeyDictionary()


def passed_name(name: str, taken: Collection[str]) -> str:
    """What the output calls an input column. SQL engines ignore case, so a collision does too."""
    lower = name.lower()
    if lower not in ("id", "structure", *ANSWER_FIELDS) and not lower.startswith(_RESERVED_PREFIX):
        return name
    while (name := f"input_{name}") in taken:
        pass
    return name


def output_schema(given: pa.Schema, k: int = 1) -> pa.Schema:
    """`given` holds `id`, `structure` and then the columns that pass through."""
    fields = list(given)
    answers = ANSWER_FIELDS | ({ALTERNATIVES: pa.list_(_ALTERNATIVE)} if k > 1 else {})
    return pa.schema([*fields[:2], *answers.items(), *fields[2:]])


def output_batch(
    schema: pa.Schema, given: Mapping[str, pa.Array], batch: Batch, answers: Answers
) -> pa.RecordBatch:
    """The rows for a batch. A column of the schema that is not given is null.

    The columns `_CODED` may come as dictionaries, which Parquet stores just as it does their text.
    """
    solved = ~np.isnan(answers.objective)
    selected = arrow.from_numbers(answers.selected.astype(np.int32))
    columns = {
        **given,
        "status": arrow.coded(STATUSES, answers.status),
        "selected": arrow.from_ragged(answers.offsets, selected, solved),
        "objective": arrow.from_numbers(answers.objective, solved),
        "selected_names": _selected_names(batch, answers, solved),
        "loss_bound": arrow.from_numbers(answers.loss_bound, ~np.isnan(answers.loss_bound)),
        "source": arrow.coded(SOURCES, answers.source),
        "error": arrow.from_sparse_texts(answers.errors, len(answers)),
    }
    if answers.alternatives is not None:
        columns[ALTERNATIVES] = _alternatives(answers.alternatives, solved)
    absent = pa.nulls(len(answers))
    arrays = [_as_field(columns.get(field.name, absent), field) for field in schema]
    return pa.RecordBatch.from_arrays(arrays, schema.names)


def _as_field(array: pa.Array, field: pa.Field) -> pa.Array:
    if field.name in _CODED and array.type == arrow.CODED_TEXT and field.type == pa.string():
        return array
    try:
        return arrow.cast(array, field.type)
    except pa.ArrowInvalid:
        raise InputError(
            f"its column {field.name!r} is {array.type}, with values that do not fit the "
            f"{field.type} that other shards need; give the column one type in all shards"
        ) from None


def _alternatives(later: Alternatives, solved: Flags) -> pa.Array:
    selected = arrow.from_ragged(later.offsets, arrow.from_numbers(later.selected.astype(np.int32)))
    columns = [selected, arrow.from_numbers(later.objective)]
    solutions = pa.StructArray.from_arrays(columns, fields=list(_ALTERNATIVE))
    return arrow.from_ragged(later.starts, solutions, solved)


def _selected_names(batch: Batch, answers: Answers, solved: Flags) -> pa.Array:
    has_names = np.array([structure.names is not None for structure in batch.structures])
    if not has_names.any():
        return pa.nulls(len(answers))
    names = [_names_of(structure) for structure in batch.structures]
    index = np.where(solved, batch.structure_index, 0)
    named, lengths = solved & has_names[index], np.diff(answers.offsets)
    first = offsets_of([len(array) for array in names])[index]
    positions = (first.repeat(lengths) + answers.selected)[named.repeat(lengths)]
    values = pa.concat_arrays(names).take(arrow.from_numbers(positions))
    return arrow.from_ragged(offsets_of(lengths * named), values, named)


def _names_of(structure: Structure) -> pa.Array:
    if structure not in _names:
        _names[structure] = arrow.from_texts(structure.names or ())
    return _names[structure]
