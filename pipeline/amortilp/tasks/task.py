"""What a text task does: sentences become instances, and their answers become annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from amortilp.arrays import Floats, Ints, offsets_of
from amortilp.engine.batch import Answers, Batch
from amortilp.model.structure import Structure
from amortilp.text.sentence import Sentence, Span

SPAN_FIELDS = [
    pa.field("start", pa.int32()),
    pa.field("end", pa.int32()),
    pa.field("start_char", pa.int32()),
    pa.field("end_char", pa.int32()),
    pa.field("text", pa.string()),
]
"""Where a span lies among the sentence's words and in its text. Ends are exclusive."""


@dataclass(frozen=True)
class Instances:
    """The integer programs of some sentences. A sentence may have none, one or several.

    Attributes:
        sentence_index: The sentence that each row of `batch` belongs to, ascending.
        parts: What the variables stand for. Only its task reads this.
        notes: For a sentence so long that the task left something out, what that was.
    """

    sentences: Sequence[Sentence]
    batch: Batch
    sentence_index: Ints
    parts: Sequence[Any]
    notes: dict[int, str]


class TextTask(Protocol):
    """A model for semantic roles, or for entities and relations."""

    @property
    def schema(self) -> pa.Schema:
        """The columns that `decode` fills."""

    def instances(self, sentences: Sequence[Sentence]) -> Instances:
        """Find the candidates in these sentences and score them."""

    def decode(self, instances: Instances, answers: Answers) -> list[dict[str, Any]]:
        """A row of `schema` for each sentence. An instance with no solution adds no label."""


def span_fields(sentence: Sentence, span: Span) -> dict[str, Any]:
    """The values of `SPAN_FIELDS`."""
    start, end = span
    first, last = sentence.starts[start], sentence.ends[end - 1]
    text = sentence.text[first:last]
    return {"start": start, "end": end, "start_char": first, "end_char": last, "text": text}


def batch_of(structures: Sequence[Structure], scores: Floats) -> Batch:
    """A batch with one structure a row, whose scores lie end to end."""
    numbers: dict[Structure, int] = {}
    index = [numbers.setdefault(structure, len(numbers)) for structure in structures]
    offsets = offsets_of([structure.n_vars for structure in structures])
    return Batch(list(numbers), np.array(index, np.int64), offsets, scores)


def solutions_of(answers: Answers) -> list[list[int]]:
    """The variables that each row's solution selects; none where it has no solution."""
    selected, offsets = answers.selected.tolist(), answers.offsets.tolist()
    return [selected[offsets[row] : offsets[row + 1]] for row in range(len(answers))]
