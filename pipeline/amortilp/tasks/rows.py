"""The rows of an annotated output: one a sentence, and one for each passage that has none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from amortilp.engine.batch import STATUSES, Answers
from amortilp.tasks.task import Instances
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


def annotated_schema(annotations: pa.Schema) -> pa.Schema:
    return pa.schema([*_PLACE.items(), *annotations, *_OUTCOME.items()])


def sentence_row(file: str, passage: Passage, located: Located) -> Row:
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


def bare_row(file: str, passage: Passage) -> Row:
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
    for sentence, note in instances.notes.items():
        rows[sentence]["note"] = joined_notes(rows[sentence]["note"], note)


def instance_ids(rows: Sequence[Row], instances: Instances) -> list[str]:
    """`DOCUMENT:START:N` for instance N, from 0, of the sentence that starts at START."""
    owners = instances.sentence_index
    numbers = np.arange(len(owners)) - owners.searchsorted(owners)
    return [
        f"{rows[owner]['id']}:{rows[owner]['start_char']}:{number}"
        for owner, number in zip(owners.tolist(), numbers.tolist(), strict=True)
    ]
