"""Timing amortilp: the engine on instances in memory, and the whole job from file to file."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from amortilp.cache.shared import open_cache
from amortilp.corpus.layout import Columns
from amortilp.corpus.survey import survey
from amortilp.engine.batch import Answers, Batch
from amortilp.engine.counters import Counters
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.files.location import Location
from amortilp_jobs.bench.instances import window
from amortilp_jobs.bench.measurement import Measurement
from amortilp_jobs.output.report import Report
from amortilp_jobs.runner.run import run_job
from amortilp_jobs.runner.settings import RunSettings
from amortilp_jobs.solve.corpus_job import SolveJob

_MOST_REPEATS = 10
_FIRST_WINDOW, _LARGEST_WINDOW = 16, 16_384


def time_scheme(
    method: str, options: Options, batch: Batch, budget: float
) -> tuple[Measurement, list[Answers]]:
    """Answer instances in order from a cold cache, for as many as fit in `budget` seconds."""
    _run_engine(method, options, window(batch, 0, min(len(batch), _FIRST_WINDOW)), budget)
    best = _run_engine(method, options, batch, budget)
    for _ in range(_repeats_left(best[0].seconds, budget)):
        again = _run_engine(method, options, batch, np.inf)
        best = min(best, again, key=lambda run: run[0].seconds)
    return best


def time_second_run(method: str, options: Options, batch: Batch, budget: float) -> Measurement:
    """A new engine on the same instances, with the SQLite cache that a first one has left."""
    with tempfile.TemporaryDirectory(prefix="amortilp-bench-") as scratch:
        cache = str(Path(scratch, "cache.sqlite"))
        first, _ = _run_engine(method, options, batch, budget, cache)
        second, _ = _run_engine(method, options, window(batch, 0, len(first.rows)), np.inf, cache)
    return replace(second, coverage=first.coverage, solver_instances_by_seen=[])


def _run_engine(
    method: str, options: Options, batch: Batch, budget: float, cache: str = "memory"
) -> tuple[Measurement, list[Answers]]:
    answers, counters, curve = [], Counters(), []
    seen, size, began = 0, _FIRST_WINDOW, time.perf_counter()
    with Engine(options, open_cache(cache)) as engine:
        while seen < len(batch) and (not seen or time.perf_counter() - began < budget):
            answers.append(engine.answer(window(batch, seen, seen + size)))
            counters.add(engine.take_counters())
            seen += len(answers[-1])
            curve.append((seen, counters.solver_instances))
            in_a_second = int(seen / (time.perf_counter() - began))
            size = max(min(seen, in_a_second, _LARGEST_WINDOW), 1)
        seconds = time.perf_counter() - began
    objectives = np.concatenate([each.objective for each in answers])
    coverage = "all" if seen == len(batch) else "first"
    rows = np.arange(seen)
    return Measurement(method, coverage, seconds, rows, objectives, counters, curve), answers


def time_job(
    method: str, corpus: str, columns: Columns, options: Options, budget: float
) -> tuple[Measurement, Measurement]:
    """`amortilp solve` with one worker and a cold default cache, and the floor under it.

    The floor reads the input and writes the job's output again, with plain pyarrow.
    """
    files = [shard.file.location for shard in survey(Location.of(corpus), columns).shards]
    with tempfile.TemporaryDirectory(prefix="amortilp-bench-") as scratch:
        reports: list[Report] = []
        settings = RunSettings(workers=1, quiet=True)

        def job() -> None:
            out = Path(scratch, f"out-{len(reports)}")
            reports.append(run_job(SolveJob(corpus, columns), out, options, settings))

        first = _timed(job)
        parts = [pq.read_table(path) for path in sorted(Path(scratch, "out-0").glob("*.parquet"))]

        def floor() -> None:
            for location in files:
                with location.open() as file:
                    pq.ParquetFile(file).read(use_threads=False)
            for number, part in enumerate(parts):
                pq.write_table(part, Path(scratch, f"floor-{number}"), use_dictionary=False)

        # The two take turns, so that a change in the machine's speed touches both.
        job_seconds, floor_seconds = first, _timed(floor)
        for _ in range(_repeats_left(first, budget)):
            job_seconds = min(job_seconds, _timed(job))
            floor_seconds = min(floor_seconds, _timed(floor))
    counters = reports[-1].counters
    rows = np.arange(counters.instances)
    return (
        Measurement(method, "all", job_seconds, rows, counters=counters),
        Measurement("floor: read the input, write the output", "all", floor_seconds, rows),
    )


def _timed(action: Callable[[], None]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _repeats_left(seconds: float, budget: float) -> int:
    """A short run is at the mercy of the machine's noise, so it is repeated within the budget."""
    return min(int(budget / seconds), _MOST_REPEATS) - 1
