"""The work of `annotate`: read, parse, score, solve and decode, a batch of sentences at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from amortilp.corpus.writer import CorpusWriter, add_batch
from amortilp.errors import ChangedError, check_choice
from amortilp.files.compression import refuse_pipe
from amortilp.files.content import content_digest
from amortilp.files.lines import check_encoding
from amortilp.files.location import Location
from amortilp.tasks.loading import load_task, model_digest
from amortilp.tasks.rows import (
    Row,
    add_outcomes,
    annotated_schema,
    bare_row,
    instance_ids,
    sentence_row,
)
from amortilp.tasks.task import TextTask
from amortilp.tasks.user_code import UserCode
from amortilp.text.batching import batched
from amortilp.text.excerpts import Excerpt, ExcerptReader
from amortilp.text.formats import READERS
from amortilp.text.parser import DEFAULT_PIPELINE, Located, Parser, pipeline_version
from amortilp.text.passage import Passage, Reading, at_most
from amortilp.text.sentence import Sentence
from amortilp_jobs.annotate.plan import chunks_of, find_excerpts, is_raw
from amortilp_jobs.output.earlier import Earlier
from amortilp_jobs.output.parts import INSTANCES
from amortilp_jobs.runner.bundles import bundle_identity
from amortilp_jobs.runner.job import Chunk, Job, Plan, Workspace

# The engine's cost is per class per batch, so it gets many sentences at once. The parser takes
# them in smaller steps, to keep the progress bar moving.
_BATCH_CHARACTERS = 700_000
_STEP_CHARACTERS = 50_000
_ROW_CHARACTERS = 20
_UNPARSED = "semantic roles need a parse, but HEAD is empty: parse it, or give the raw text"

Found = tuple[str, Passage]
"""A passage and the name of its file."""


@dataclass(frozen=True)
class Models:
    """What a worker needs to load the task and the parser."""

    task: str
    model: str | None = None
    scorer: str | None = None
    pipeline: str = DEFAULT_PIPELINE

    def anchored(self) -> "Models":
        """With absolute paths, since a cluster's workers have working folders of their own."""
        return replace(
            self,
            model=self.model and _absolute(self.model),
            pipeline=_absolute(self.pipeline) if Path(self.pipeline).is_dir() else self.pipeline,
        )

    @cached_property
    def scorer_code(self) -> UserCode | None:
        """Made in planning, and pickled for the workers with the rest."""
        return None if self.scorer is None else UserCode(self.scorer)

    def pipeline_identity(self) -> str:
        """A folder's files count too, since training it again need not change its version."""
        identity = f"{self.pipeline} {pipeline_version(self.pipeline)}"
        if Path(self.pipeline).is_absolute():
            identity += f" {bundle_identity(Location.of(self.pipeline).files())}"
        return identity

    def pipeline_digest(self) -> str:
        """As `pipeline_identity`, but a folder counts by its content, wherever it lies."""
        if Path(self.pipeline).is_absolute():
            files = Location.of(self.pipeline).files()
            return " ".join(f"{file.name} {content_digest(file)}" for file in files)
        return self.pipeline_identity()

    def load_task(self) -> TextTask:
        return load_task(
            self.task, self.model, self.scorer_code.load() if self.scorer_code else None
        )

    def load_parser(self) -> Parser:
        # The model for relations reads no syntax, but a user's scorer may.
        return Parser(self.pipeline, syntax=self.task == "srl" or self.scorer is not None)


class AnnotateJob(Job):
    kind, file_column, reads_all_to_plan = "annotate", "file", True

    def __init__(
        self, text: str, reading: Reading, models: Models, format: str, keep_instances: bool
    ) -> None:
        check_choice("output format", format, ("parquet", "jsonl"))
        if reading.format is not None:
            check_choice("input format", reading.format, READERS)
        if reading.encoding is not None:
            check_encoding(reading.encoding)
        refuse_pipe(text)
        self.source = Location.of(text)
        self._reading, self._models = reading, models.anchored()
        self._format, self._keep_instances = format, keep_instances

    def plan(self, earlier: Earlier) -> Plan:
        models = self._models
        self._model_digest = model_digest(models.task, models.model, models.scorer_code)
        settings = {
            "task": models.task,
            "model": self._model_digest,
            "reading": {
                name: value for name, value in asdict(self._reading).items() if value != ()
            },
            "keep_instances": self._keep_instances,
        }
        schema = annotated_schema(models.load_task().schema)
        excerpts = find_excerpts(self.source, self._reading)
        self._pipeline_digest = ""
        if any(map(is_raw, excerpts)):
            settings["pipeline"] = models.pipeline_identity()
            self._pipeline_digest = models.pipeline_digest()
        return Plan(
            chunks_of(excerpts, earlier, self._pipeline_digest),
            schema,
            settings,
            "bytes",
            self._format,
            lasting_settings={"pipeline": None},
            unread={each.file.name: str(each.error) for each in excerpts if each.unread},
            keeps_instances=self._keep_instances,
        )

    def run(self, chunk: Chunk, workspace: Workspace) -> Iterator[pa.Table]:
        with ExitStack() as stack:
            corpus = None
            if self._keep_instances:
                corpus = stack.enter_context(
                    CorpusWriter(workspace.out / INSTANCES, workspace.part)
                )
            for batch in batched(self._parsed(chunk, workspace), _characters, _BATCH_CHARACTERS):
                yield self._annotated(batch, corpus, workspace)

    def check_unchanged(self) -> None:
        models = self._models
        same = model_digest(models.task, models.model, models.scorer_code) == self._model_digest
        if not same or (
            self._pipeline_digest and self._pipeline_digest != models.pipeline_digest()
        ):
            raise ChangedError(
                "the model, the scorer or the pipeline has changed since the job was planned, or "
                "differs on this worker; run the job again"
            )

    @cached_property
    def _task(self) -> TextTask:
        return self._models.load_task()

    @cached_property
    def _parser(self) -> Parser:
        return self._models.load_parser()

    @cached_property
    def _reader(self) -> ExcerptReader:
        return ExcerptReader(self._reading)

    def _found(self, excerpts: list[Excerpt]) -> Iterator[Found]:
        for excerpt in excerpts:
            for passage in at_most(_STEP_CHARACTERS, self._reader.passages(excerpt)):
                if self._models.task == "srl" and _is_unparsed(passage.sentence):
                    passage = replace(passage, sentence=None, error=_UNPARSED)
                yield excerpt.file.name, passage

    def _parsed(self, chunk: Chunk, workspace: Workspace) -> Iterator[tuple[Row, Sentence | None]]:
        """Each row of the output, and the sentence that is still to be annotated in it."""
        steps = batched(self._found(chunk.payload), _length, _STEP_CHARACTERS)
        while True:
            with workspace.timed("reading"):
                step = next(steps, None)
            if step is None:
                break
            for (file, passage), sentences in zip(step, self._parse(step, workspace), strict=True):
                workspace.counts["documents"] += not passage.continues and not passage.error
                if not sentences:
                    yield bare_row(file, passage), None
                for located in sentences:
                    yield sentence_row(file, passage, located), located.sentence
            workspace.advance(min(sum(map(_length, step)), chunk.size - workspace.done))
        workspace.advance(chunk.size - workspace.done)

    def _parse(self, step: list[Found], workspace: Workspace) -> list[list[Located]]:
        passages = [passage for _, passage in step]
        parsed = [[Located(0, each.sentence)] if each.sentence else [] for each in passages]
        raw = [i for i, each in enumerate(passages) if not (each.sentence or each.error)]
        if raw:
            with workspace.timed("loading"):
                parser = self._parser
            with workspace.timed("parsing"):
                found = parser.parse([passages[i].text for i in raw])
            for i, sentences in zip(raw, found, strict=True):
                parsed[i] = sentences
        return parsed

    def _annotated(
        self,
        batch: list[tuple[Row, Sentence | None]],
        corpus: CorpusWriter | None,
        workspace: Workspace,
    ) -> pa.Table:
        rows = [row for row, sentence in batch if sentence]
        with workspace.timed("loading"):
            task = self._task
        with workspace.timed("scoring"):
            instances = task.instances([sentence for _, sentence in batch if sentence])
        answers = workspace.answer(instances.batch)
        with workspace.timed("decoding"):
            for row, annotations in zip(rows, task.decode(instances, answers), strict=True):
                row.update(annotations)
            add_outcomes(rows, instances, answers)
            table = pa.Table.from_pylist([row for row, _ in batch], workspace.schema)
        if corpus is not None:
            with workspace.timed("writing"):
                add_batch(corpus, instance_ids(rows, instances), instances.batch)
        for row, _ in batch:
            _account(row, workspace)
        return table


def _account(row: Row, workspace: Workspace) -> None:
    if "words" in row:
        workspace.counts["sentences"] += 1
        workspace.counts["words"] += len(row["words"])
    if row["status"] == "empty":
        workspace.counts["empty_documents"] += 1
    if row.get("note"):
        workspace.counts["sentences_with_a_note"] += 1
    if row.get("error"):
        # The engine has counted a sentence whose instance failed, but never saw unreadable input.
        report = workspace.example if "words" in row else workspace.problem
        place = f"{row['file']}, line {row['line']}: " if row["line"] else ""
        report(place + row["error"])


def _is_unparsed(sentence: Sentence | None) -> bool:
    return sentence is not None and len(sentence) > 1 and max(sentence.heads) < 0


def _length(found: Found) -> int:
    return len(found[1].text) + _ROW_CHARACTERS


def _characters(parsed: tuple[Row, Sentence | None]) -> int:
    return len(parsed[0]["text"]) + _ROW_CHARACTERS


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())
