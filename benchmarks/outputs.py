"""What guarding an output costs and catches, and how long a short job takes as a whole process.

    python benchmarks/outputs.py CORPUS [--beside CHECKOUT]

CHECKOUT is another version of amortilp, whose command takes turns with this one's.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq

from amortilp.corpus.formats import READ_ERRORS
from amortilp.engine.options import Options
from amortilp.files.content import read_digest
from amortilp.files.location import Location
from amortilp_jobs.output.checksum import is_intact
from amortilp_jobs.output.manifest import Manifest
from amortilp_jobs.output.verification import verify
from amortilp_jobs.runner.run import run_job
from amortilp_jobs.runner.settings import RunSettings
from amortilp_jobs.solve.corpus_job import SolveJob

REPEATS, FLIPS = 7, 100


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_of_turns(actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    best = dict.fromkeys(actions, float("inf"))
    for _ in range(REPEATS):
        for name, action in actions.items():
            began = cpu_seconds()
            action()
            best[name] = min(best[name], cpu_seconds() - began)
    return best


def flip_bits(out: Path) -> tuple[int, int, int]:
    """The flips that change what pyarrow reads, those of them that are caught, and all caught."""
    rng, folder, findings = random.Random(0), Location.of(out), []
    for part in rng.choices(sorted(out.glob("*.parquet")), k=FLIPS):
        whole, rows = part.read_bytes(), pq.read_table(part)
        flipped = bytearray(whole)
        flipped[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        part.write_bytes(flipped)
        try:
            changed = not pq.read_table(part).equals(rows)
        except READ_ERRORS:
            changed = True
        findings.append((changed, part.name in verify(folder, Manifest.read(folder)).damaged))
        part.write_bytes(whole)
    return sum(c for c, _ in findings), sum(map(all, findings)), sum(c for _, c in findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--beside", type=Path)
    arguments = parser.parse_args()
    corpus = Location.of(arguments.corpus)
    with tempfile.TemporaryDirectory() as scratch:

        def job(out: str | None = None) -> None:
            out = out or tempfile.mkdtemp(dir=scratch)
            run_job(SolveJob(corpus), out, Options(), RunSettings(workers=1, quiet=True))

        def process(checkout: Path) -> None:
            command = [sys.executable, "-m", "amortilp_jobs", "solve", str(corpus)]
            command += [tempfile.mkdtemp(dir=scratch), "--workers", "1", "--quiet"]
            path = os.pathsep.join(str(checkout / each) for each in ("pipeline", "jobs"))
            env = os.environ | {"PYTHONPATH": path}
            subprocess.run(command, env=env, check=True, capture_output=True)

        out = Path(scratch, "out")
        job(str(out))
        parts = [path.read_bytes() for path in out.glob("*.parquet")]
        tables = [pq.read_table(path) for path in out.glob("*.parquet")]

        def floor() -> None:
            for file in corpus.files():
                pq.ParquetFile(file.location.url).read(use_threads=False)
            write(False)

        def write(page_checksums: bool) -> None:
            how = {"use_dictionary": False, "write_page_checksum": page_checksums}
            for table in tables:
                pq.write_table(table, Path(scratch, "floor"), **how)

        def digests() -> None:
            for file in corpus.files():
                read_digest(*file.location.files())
            for part in parts:
                is_intact(part)

        actions = {
            "file to file": job,
            "floor": floor,
            "digests, stamps and whole-file checksums": digests,
            "writing with page checksums": lambda: write(True),
            "writing without": lambda: write(False),
            "a rerun that keeps every part": lambda: job(str(out)),
            "whole process": lambda: process(Path(__file__).parents[1]),
        }
        if arguments.beside:
            actions["whole process, beside"] = lambda: process(arguments.beside)
        for name, seconds in best_of_turns(actions).items():
            print(f"{name:45}{1e3 * seconds:8.1f} ms")
        changed, caught, in_all = flip_bits(out)
        print(
            f"Of {FLIPS} flipped bits, {in_all} are caught: {caught} of the {changed} that matter"
        )


if __name__ == "__main__":
    main()
