"""The driver: plan a job, keep what is finished, run the rest and report."""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import NoReturn

import typer

from amortilp.engine.options import Options
from amortilp.errors import InputError
from amortilp.files.location import Location
from amortilp.files.redaction import redact
from amortilp_jobs import terminal
from amortilp_jobs.output.folder import OutputFolder
from amortilp_jobs.output.manifest import Expected, Manifest
from amortilp_jobs.output.parts import Receipt, part_name, stem_of
from amortilp_jobs.output.report import Report, Run
from amortilp_jobs.runner import signals
from amortilp_jobs.runner.caches import (
    check_cache,
    check_out_of_the_way,
    choose_cache,
    prepare_default_cache,
    tidy_cache,
)
from amortilp_jobs.runner.job import Job, Plan
from amortilp_jobs.runner.progress import Progress, amount, displayed
from amortilp_jobs.runner.session import Assignment, Recipe, Session, explain
from amortilp_jobs.runner.settings import RunSettings, allotted_cpus
from amortilp_jobs.runner.summary import summary, warn_of_strangers
from amortilp_jobs.runner.tracker import Tracker

_CHANGE_NO_ANSWER = ("solver", "time_limit", "audit")
_NEED_DECOMPOSE = ("rounds", "part_miss")

Execute = Callable[[list[Assignment], Tracker], None]


def run_command(
    job: Job, out: str | os.PathLike[str] | Location, options: Options, settings: RunSettings
) -> NoReturn:
    """Run a job as a command does: with a closing summary and an exit status."""
    try:
        report = run_job(job, out, options, settings)
    except signals.Interrupted:
        terminal.say("Finished parts are kept: run the same command again to resume.")
        raise
    with suppress(OSError):  # The status is the job's, whether or not its summary can be shown.
        terminal.show(summary(report, Location.of(out)))
    raise typer.Exit(report.exit_status)


def run_job(
    job: Job, out: str | os.PathLike[str] | Location, options: Options, settings: RunSettings
) -> Report:
    """Run a job to its end, and return the report of the whole or of its share.

    Raises:
        AmortilpError: The job is refused. Nothing in `out` has been removed or replaced.
    """
    started, out = time.perf_counter(), Location.of(out)
    note = (lambda _: None) if settings.quiet else terminal.say
    _check_apart(job.source, out)
    cache, advice = choose_cache(out, settings)
    check_out_of_the_way(cache, job.source, out)
    plan = job.plan()
    manifest = _manifest(job, plan, options)
    share = _share(plan, manifest, settings)
    folder = OutputFolder(out, manifest, [each.part for each in share], settings.share is None)
    if not settings.overwrite:
        folder.refuse_other_work()
    kept = {part for part, receipt in folder.current.items() if _is_final(receipt, options)}
    pending = [each for each in share if each.part not in kept]
    recipe = Recipe(job, out, plan.schema, options, cache, settings.namespace)

    total = sum(each.chunk.size for each in share)
    progress = Progress(total, total - sum(each.chunk.size for each in pending), plan.unit)
    tracker = Tracker(folder, progress)
    with ExitStack() as stack:
        stack.callback(folder.sweep)
        stack.callback(tidy_cache, cache, settings.namespace)
        execute = stack.enter_context(_executor(recipe, settings, len(share), len(pending)))
        with _writing(out):
            folder.claim([each.part for each in pending], lambda p: job.forget(out, stem_of(p)))
        if folder.stale:
            terminal.say(
                f"Removed {amount(len(folder.stale), 'parts')} made from other input or options."
            )
        warn_of_strangers(folder.strangers, manifest)
        for line in filter(None, _opening(plan, share, pending, advice)):
            note(line)
        if pending and not settings.quiet:
            stack.enter_context(displayed(progress))
        execute(tracker.runnable(pending), tracker)

    run = Run(
        seconds=time.perf_counter() - started,
        workers=tracker.workers,
        cache=str(cache),
        instances=sum(receipt.counters.instances for receipt in tracker.receipts.values()),
        counts=dict(sum((Counter(r.counts) for r in tracker.receipts.values()), Counter[str]())),
        parts_written=len(tracker.receipts),
        parts_kept=len(kept),
        warnings=[redact(warning) for warning in tracker.warnings],
        error=tracker.stopped_by,
    )
    return _conclude(out, manifest, share, folder, tracker, run)


def _check_apart(source: Location, out: Location) -> None:
    if source.contains(out):
        raise InputError(f"the output {out} is inside the input {source}: choose a folder outside")


def _is_final(receipt: Receipt, options: Options) -> bool:
    """A current part that is not final is done again, and stays until its replacement is whole."""
    audited_enough = receipt.options["audit"] >= options.audit
    return audited_enough and not receipt.counters.by_status["unsolved"]


def _manifest(job: Job, plan: Plan, options: Options) -> Manifest:
    idle = _CHANGE_NO_ANSWER + (() if options.decompose else _NEED_DECOMPOSE)
    deciding = {name: value for name, value in vars(options).items() if name not in idle}
    settings = json.loads(json.dumps(dict(plan.settings)))
    common = json.dumps([job.kind, deciding, settings, plan.schema.to_string()], sort_keys=True)
    parts = []
    for chunk in plan.chunks:
        identity = hashlib.sha256(json.dumps([common, chunk.name, chunk.identity]).encode())
        part = part_name(chunk.name, plan.format)
        parts.append(Expected(part, redact(chunk.name), identity.hexdigest()[:32], chunk.size))
    shown = {**deciding, "solver": options.solver}
    return Manifest(job.kind, str(job.source), plan.unit, shown, settings, parts)


def _share(plan: Plan, manifest: Manifest, settings: RunSettings) -> list[Assignment]:
    pairs = zip(plan.chunks, manifest.parts, strict=True)
    everything = [Assignment(chunk, expected.part, expected.identity) for chunk, expected in pairs]
    share = settings.share
    return everything[share.index :: share.count] if share else everything


@contextmanager
def _executor(recipe: Recipe, settings: RunSettings, parts: int, pending: int) -> Iterator[Execute]:
    """Check the solver, the cache and the workers, and give the way to run chunks on them."""
    from amortilp.solvers import check_solver

    if settings.scheduler is None:
        check_solver(recipe.options.solver)
        if settings.cache is not None:
            check_cache(recipe.cache, recipe.namespace)
        elif recipe.cache.kind == "sqlite":
            with _writing(recipe.out):
                recipe.out.make_folder()
            prepare_default_cache(recipe.cache, recipe.namespace)
    workers = settings.workers or min(allotted_cpus(), parts)
    if not pending or (settings.scheduler is None and workers <= 1):
        yield partial(_run_here, recipe)
        return
    from amortilp_jobs.runner.dispatch import on_dask

    with on_dask(recipe, min(workers, pending), settings.scheduler) as execute:
        yield execute


def _run_here(recipe: Recipe, assignments: list[Assignment], tracker: Tracker) -> None:
    def move(part: str, done: float) -> None:
        signals.check()
        tracker.progress.move(part, done)

    with terminal.relaying_warnings(tracker.is_news), closing(Session(recipe)) as session:
        for assignment in assignments:
            tracker.progress.begin(assignment.part)
            tracker.record(assignment, session.run(assignment, partial(move, assignment.part)))
            if tracker.stopped_by:
                return


@contextmanager
def _writing(out: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {out}: {explain(error)}") from None


def _opening(
    plan: Plan, share: list[Assignment], pending: list[Assignment], advice: str | None
) -> Iterator[str | None]:
    if pending:
        work = amount(sum(each.chunk.size for each in pending), plan.unit)
        done = len(share) - len(pending)
        resuming = f" Resuming: {done:,} of {len(share):,} parts are finished." if done else ""
        yield f"To do: {work} in {amount(len(pending), 'parts')}.{resuming}"
        yield advice


def _conclude(
    out: Location,
    manifest: Manifest,
    share: list[Assignment],
    folder: OutputFolder,
    tracker: Tracker,
    run: Run,
) -> Report:
    """Write the report of the whole output, and return that of this process's share."""
    receipts, mine = folder.current | tracker.receipts, {each.part for each in share}
    if unreplaced := sorted(tracker.errors.keys() & folder.current.keys()):
        first = unreplaced[0]
        run.error = run.error or f"{first} is as an earlier run left it: {tracker.errors[first]}"
    own = [expected for expected in manifest.parts if expected.part in mine]
    report = Report.of(manifest, own, receipts, tracker.errors)
    report.run = run
    try:
        written = None
        # Other jobs of an array write this file too. Looking again after writing makes sure that
        # an older view is never the last word.
        while (whole := Report.gather(out, manifest, receipts, tracker.errors)).missing != written:
            report.failed_audit = whole.failed_audit
            whole.run, written = run, whole.missing
            whole.write(out)
    except OSError as error:
        run.error = run.error or f"cannot write the report: {explain(error)}"
    return report
