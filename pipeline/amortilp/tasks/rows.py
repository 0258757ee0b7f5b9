"""The rows of an annotated output: one a sentence, and one for each passage that has none."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from amortilp.engine.batch import STATUSES, Answers
from amortilp.errors import InputError
from amortilp.tasks.instances import Instances
from amortilp.tasks.task import PROBABILITY
from amortilp.text.parser import Located
from amortilp.text.passage import Passage, joined_notes

Row = dict[str, Any]

_PLACE = {
    "id": pa.string(),
    "file": pa.string(),
    "line": pa.int64(),
    "start_char": pa.int64(),
    "end_char": pa.int64(),
    "text": pa.string(),
    "words": pa.list_(pa.string()),
}
_OUTCOME = {"status": pa.string(), "error": pa.string(), "note": pa.string()}


def annotated_schema(annotations: Iterable[pa.Field], kept: Iterable[pa.Field] = ()) -> pa.Schema:
    schema = pa.schema([*_PLACE.items(), *annotations, *_OUTCOME.items(), *kept])
    if twice := [name for name, times in Counter(schema.names).items() if times > 1]:
        raise InputError(
            f"the rows would have two columns named {twice[0]!r}: a task's column or a kept one "
            f"may share a name with no other, nor with {', '.join(_PLACE | _OUTCOME)}"
        )
    return schema


def without_probabilities(fields: Iterable[pa.Field]) -> list[pa.Field]:
    """The columns as release 1 wrote them."""
    return [
        field.with_type(pa.list_(pa.struct(without_probabilities(field.type.value_type))))
        if pa.types.is_list(field.type)
        else field
        for field in fields
        if field != PROBABILITY
    ]


def sentence_row(file: str | None, passage: Passage, located: Located) -> Row:
    sentence, start = located.sentence, passage.offset + located.offset
    return {
        "id": passage.id,
        "file": file,
        "line": passage.line_at(located.offset),
        "start_char": start,
        "end_char": start + len(sentence.text),
        "text": sentence.text,
        "words": sentence.words,
        "note": joined_notes(passage.note, located.note),
    }


def bare_row(file: str | None, passage: Passage) -> Row:
    """For an empty document, or for input that could not be read, which it keeps as `text`."""
    status = "invalid" if passage.error else "empty"
    place = {"id": passage.id, "file": file, "line": passage.line or None}
    return {**place, "text": passage.text, "status": status, "error": passage.error}


def add_outcomes(rows: Sequence[Row], instances: Instances, answers: Answers) -> None:
    """Give each sentence the worst status of its instances, and what the task left out of it."""
    worst = np.zeros(len(rows), np.int8)
    np.maximum.at(worst, instances.sentence_index, answers.status)
    for row, status in zip(rows, worst.tolist(), strict=True):
        row["status"] = STATUSES[status]
    for instance, error in answers.errors.items():
        rows[instances.sentence_index[instance]]["error"] = error
    for row, question in zip(rows, instances.questions, strict=True):
        row["note"] = joined_notes(row["note"], question.note)


def instance_ids(rows: Sequence[Row], instances: Instances) -> list[str]:
    """`DOCUMENT:START:N` for instance N, from 0, of the sentence that starts at START."""
    rows, owners = [row for row in rows if "words" in row], instances.sentence_index
    numbers = np.arange(len(owners)) - owners.searchsorted(owners)
    return [
        f"{rows[owner]['id']}:{rows[owner]['start_char']}:{number}"
        for owner, number in zip(owners.tolist(), numbers.tolist(), strict=True)
    ]
