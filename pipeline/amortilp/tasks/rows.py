"""The rows of an annotated output: one a sentence, and one for each passage that has none."""

from collections.abc import Sequence

import numpy as np

from amortilp.engine.batch import STATUSES, Answers
from amortilp.tasks.columns import Row
from amortilp.tasks.instances import Instances
from amortilp.text.parser import Located
from amortilp.text.passage import Passage, joined_notes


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
