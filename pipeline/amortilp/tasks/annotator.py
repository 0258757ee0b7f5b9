"""Annotation from Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from os import PathLike, fspath
from threading import Lock
from typing import Any, Self

import pyarrow as pa

from amortilp.cache.shared import DEFAULT_NAMESPACE, open_cache
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.errors import InputError
from amortilp.solvers.table import check_solver
from amortilp.tasks.annotating import Annotating, Found, Harness
from amortilp.tasks.columns import annotated_schema
from amortilp.tasks.loading import GivenTask, Models
from amortilp.tasks.scoring import Scorer
from amortilp.tasks.store import Folder
from amortilp.text.parser import DEFAULT_PIPELINE
from amortilp.text.passage import Passage, whole_characters
from amortilp.text.spacy_docs import doc_passages


class Annotator:
    """Annotates text as `amortilp annotate` does. Threads may share one; they take turns.

    Args:
        task: `srl`, `relations`, a `TextTask` or its address `file.py:Class`; or a list of them.
        model: A folder from `amortilp train` in place of the shipped model, or a list of them.
        scorer: A function that scores labels, or its address `file.py:function`.
        pipeline: The spaCy pipeline, by name or folder. It is loaded only if a text needs it.
        cache: As for `Amortizer`, and so are `namespace` and the other options.

    Raises:
        InputError: A task, a model, the scorer or an option cannot be used.
    """

    def __init__(
        self,
        task: GivenTask | Sequence[GivenTask] = "srl",
        *,
        model: Folder | Sequence[Folder] | None = None,
        scorer: Scorer | str | None = None,
        pipeline: str | PathLike[str] = DEFAULT_PIPELINE,
        cache: str | PathLike[str] = "memory",
        namespace: str = DEFAULT_NAMESPACE,
        **options: Any,
    ) -> None:
        models = Models(_listed(task), _listed(model), scorer)
        self._annotating = Annotating(models, fspath(pipeline))
        schema = annotated_schema(self._annotating.task.schema)
        engine_options = Options(**options)
        check_solver(engine_options.solver)
        self._engine = Engine(engine_options, open_cache(cache, namespace))
        self._harness = Harness(self._engine.answer, schema, pa.schema([]))
        self._lock = Lock()

    def annotate(self, texts: Iterable[Any], ids: Iterable[Any] | None = None) -> pa.Table:
        """A row for each sentence, with the columns that the command writes.

        Args:
            texts: Documents, as strings or spaCy Docs, or just one. A Doc keeps its own parse.
            ids: One for each document. By default they are numbered from 0.
        """
        if isinstance(texts, str) or _is_doc(texts):
            texts = [texts]
        if isinstance(texts, bytes | Mapping) or hasattr(texts, "columns"):
            raise InputError(f"give a list or a column of texts, not a {type(texts).__name__}")
        with self._lock:
            done = self._annotating.run(self._found(texts, ids), self._harness)
            tables = [annotated.table for annotated in done]
        return pa.concat_tables(tables or [self._harness.schema.empty_table()])

    def close(self) -> None:
        """Let go of the cache's connection and the solver's models."""
        with self._lock:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _found(self, texts: Iterable[Any], ids: Iterable[Any] | None) -> Iterator[Found]:
        names = count() if ids is None else iter([ids] if isinstance(ids, str) else ids)
        for line, text in enumerate(texts, 1):
            if (name := next(names, _END)) is _END:
                raise InputError(f"there are more texts than the {line - 1} ids")
            whole = _passage(str(name), line, text)
            passages = (
                doc_passages(whole, text, self._annotating.syntax) if _is_doc(text) else [whole]
            )
            yield from ((None, passage) for passage in passages)
        if ids is not None and next(names, _END) is not _END:
            raise InputError("there are more ids than texts")


_END = object()


def _passage(name: str, line: int, given: Any) -> Passage:
    """A missing text, as None or as pandas writes one, is an empty document."""
    text = (
        given.text if _is_doc(given) else given.as_py() if isinstance(given, pa.Scalar) else given
    )
    if isinstance(text, str):
        text, note = whole_characters(text)
        return Passage(name, line, text, note=note)
    if text is None or str(text) in ("nan", "<NA>"):
        return Passage(name, line, "")
    error = f"a text must be a string or a spaCy Doc, not {type(text).__name__}"
    return Passage(name, line, "", error=error)


def _is_doc(text: object) -> bool:
    return hasattr(type(text), "has_annotation")


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
