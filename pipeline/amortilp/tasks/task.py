"""What a text task does: sentences become instances, and their solutions become annotations."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Self

import pyarrow as pa
from numpy.typing import ArrayLike

from amortilp.model.structure import Structure
from amortilp.tasks.scoring import Scorer
from amortilp.text.passage import joined_notes
from amortilp.text.sentence import Sentence

WINDOW = 500
"""A task gets a document's sentences together, or this many at a time if it has more."""

Solutions = Sequence[Sequence[int]]
"""For each instance, the variables that are 1, ascending. None are if it has no solution."""


@dataclass(frozen=True)
class Question:
    """What a task asks about one sentence.

    Attributes:
        instances: A structure and its scores for each. There may be none, one or several.
        about: Whatever `decode` will need, such as what the variables stand for.
        note: For the sentence's `note` column, if something was guessed or left out.
    """

    instances: Sequence[tuple[Structure, ArrayLike]] = ()
    about: Any = None
    note: str | None = None


class TextTask(ABC):
    """A kind of annotation. A subclass gives `schema`, `pose` and `decode`.

    Attributes:
        schema: The columns that `decode` fills.
        needs_parse: Whether it reads `heads`, `deps` or `lemmas`. Tags alone take half the time.
        reads_shorthand: Whether the parser should take *pct* for *percent*, and so on.
    """

    SPAN_FIELDS: ClassVar[Sequence[pa.Field]] = (
        pa.field("start", pa.int32()),
        pa.field("end", pa.int32()),
        pa.field("start_char", pa.int32()),
        pa.field("end_char", pa.int32()),
        pa.field("text", pa.string()),
    )
    """Where a span lies among the sentence's words and in its text. Ends are exclusive."""

    schema: pa.Schema
    needs_parse: bool = True
    reads_shorthand: bool = True
    _kinds: Sequence[str] = ()
    """The kinds of choice that it puts to a scorer."""

    @abstractmethod
    def pose(self, sentences: Sequence[Sentence]) -> Iterable[Question]:
        """A question for each sentence, in order."""

    @abstractmethod
    def decode(
        self, sentence: Sentence, question: Question, solutions: Solutions
    ) -> Mapping[str, Any]:
        """The sentence's value in each column of `schema`."""

    @classmethod
    def _load(cls, model: Path | None, scorer: Scorer | None) -> Self:
        """Only a task that `amortilp train` can train is given a model."""
        return cls()


class Together(TextTask):
    """Several tasks as one, so that they share a parse and a row."""

    def __init__(self, tasks: Sequence[TextTask]) -> None:
        self._tasks = tasks
        self.schema = pa.schema([column for task in tasks for column in task.schema])
        self.needs_parse = any(task.needs_parse for task in tasks)
        self.reads_shorthand = all(task.reads_shorthand for task in tasks)

    def pose(self, sentences: Sequence[Sentence]) -> Iterable[Question]:
        for questions in zip(*(task.pose(sentences) for task in self._tasks), strict=True):
            instances = [instance for question in questions for instance in question.instances]
            yield Question(instances, questions, joined_notes(*(q.note for q in questions)))

    def decode(
        self, sentence: Sentence, question: Question, solutions: Solutions
    ) -> Mapping[str, Any]:
        row: dict[str, Any] = {}
        rest = iter(solutions)
        for task, own in zip(self._tasks, question.about, strict=True):
            row.update(task.decode(sentence, own, list(islice(rest, len(own.instances)))))
        return row
