"""Time, memory and the scheduler's cost as a corpus grows.

    python benchmarks/scale.py CORPUS [--times 10 100] [--repeats 1]

The larger corpora are links to the same shards, so this tests scale and says nothing about reuse.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Measurement:
    instances: int
    tasks: int
    seconds: float
    """The whole command, from its start to its exit."""
    work_seconds: float
    """The time that workers spent inside tasks."""
    driver_cpu: float
    worker_megabytes: list[float]
    """The resident memory of the largest worker, at each sample."""

    def peak(self, share: float) -> float:
        """The most memory in the first `share` of the run."""
        return max(self.worker_megabytes[: 1 + int(share * len(self.worker_megabytes))])


def repeat(corpus: Path, times: int, folder: Path) -> Path:
    folder.mkdir()
    (folder / "_structures").symlink_to(corpus / "_structures")
    for copy in range(times):
        for shard in corpus.glob("*.parquet"):
            (folder / f"{copy:04}-{shard.name}").symlink_to(shard)
    return folder


def measure(corpus: Path, out: Path, workers: int) -> Measurement:
    command = [sys.executable, "-m", "amortilp_jobs", "solve", corpus, out, "--quiet"]
    started = time.perf_counter()
    driver = psutil.Popen([*command, "--workers", str(workers)], stdout=subprocess.DEVNULL)
    memory, cpu, watched = [], 0.0, [driver] if workers == 1 else []
    while not ended(driver):
        with suppress(psutil.Error):
            cpu = sum(driver.cpu_times()[:2])
            if workers > 1 and len(watched) <= workers:  # There is a resource tracker too.
                watched = driver.children()
            memory.append(max((each.memory_info().rss for each in watched), default=0) / 1e6)
    seconds = time.perf_counter() - started
    report = json.loads((out / "_report.json").read_text())
    if report["by_status"] != {"optimal": report["instances"]} or not report["complete"]:
        sys.exit(f"the job did not solve every instance: {report['by_status']}")
    shutil.rmtree(out)
    work = sum(report["seconds"].values())
    return Measurement(report["instances"], report["parts"], seconds, work, cpu, memory)


def ended(process: psutil.Popen) -> bool:
    with suppress(psutil.TimeoutExpired):
        process.wait(SAMPLE_SECONDS)
        return True
    return False


def print_tables(runs: dict[tuple[int, int], Measurement], small: int, large: int) -> None:
    print("| Size | Instances | Workers | Seconds | Instances/s | Worker MB, by half-way | Peak |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for (times, workers), run in runs.items():
        print(
            f"| {times}× | {run.instances:,} | {workers} | {run.seconds:.1f} "
            f"| {run.instances / run.seconds:,.0f} | {run.peak(0.5):.0f} | {run.peak(1):.0f} |"
        )

    def growth(workers: int, figure: str) -> float:
        return getattr(runs[large, workers], figure) - getattr(runs[small, workers], figure)

    cost = growth(2, "driver_cpu") / growth(2, "tasks")
    task = growth(2, "work_seconds") / growth(2, "tasks")
    figures = {
        f"Time at {large}× over time at {small}×, one worker": (
            f"{runs[large, 1].seconds / runs[small, 1].seconds:.1f}"
        ),
        f"Two workers over one at {large}×, whole command": (
            f"{runs[large, 1].seconds / runs[large, 2].seconds:.2f}"
        ),
        f"Two workers over one, on what {large}× adds to {small}×": (
            f"{growth(1, 'seconds') / growth(2, 'seconds'):.2f}"
        ),
        "CPU of scheduler and driver together, a task": f"{1000 * cost:.2f} ms",
        "A worker's time, a task": f"{1000 * task:.0f} ms",
        "Workers that one core of scheduler and driver keeps busy": f"{task / cost:.0f}",
    }
    print("\n| Figure | Value |\n|---|---:|")
    for name, value in figures.items():
        print(f"| {name} | {value} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a flat folder of shards, with _structures")
    parser.add_argument("--times", type=int, nargs=2, default=[10, 100], metavar="N")
    parser.add_argument("--repeats", type=int, default=1, help="keep the fastest of this many")
    arguments = parser.parse_args()
    runs = {}
    with tempfile.TemporaryDirectory() as scratch:
        corpus, out = arguments.corpus.resolve(), Path(scratch, "out")
        measure(corpus, out, workers=1)  # Compiles the kernels, and fills the page cache.
        for times in sorted({1, *arguments.times}):
            larger = repeat(corpus, times, Path(scratch, str(times)))
            for workers in (1, 2):
                tries = [measure(larger, out, workers) for _ in range(arguments.repeats)]
                runs[times, workers] = min(tries, key=lambda run: run.seconds)
    print_tables(runs, *arguments.times)


if __name__ == "__main__":
    main()
