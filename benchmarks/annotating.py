"""Prints the table of annotation's speed: CPU time for each added document, beside release 1's.

Each command runs on some documents and on more, in one process, so that start-up cancels out.
The commands take turns, and each counts with its quickest run, which leaves out any compiling.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from itertools import islice
from operator import itemgetter
from pathlib import Path

from amortilp.files.lines import read_lines

GIGAWORD_WORDS = 4.0e9
STEPS = ("parsing", "scoring", "inference")
TASKS = (("srl",), ("relations",), ("srl", "relations"))

Timed = tuple[float, dict]


def annotate(text: Path, tasks: tuple[str, ...], checkout: Path | None) -> Timed:
    """The whole command's CPU seconds, and its report."""
    environment = dict(os.environ)
    if checkout:
        paths = [checkout / "pipeline", checkout / "jobs", environment.get("PYTHONPATH", "")]
        environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))
    flags = [flag for task in tasks for flag in ("--task", task)]
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "amortilp_jobs", "annotate", text, out, "--workers", "1"]
        before = cpu_seconds()
        subprocess.run(
            [*command, "--quiet", *flags], check=True, stdout=sys.stderr, env=environment
        )
        return cpu_seconds() - before, json.loads(Path(out, "_report.json").read_text())


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def added(few: list[Timed], many: list[Timed]) -> tuple[float, float, dict]:
    """Seconds for each added document and each added word, and the report of the longer run."""
    (short, first), (long, report) = (min(runs, key=itemgetter(0)) for runs in (few, many))
    documents, words = (report["counts"][n] - first["counts"][n] for n in ("documents", "words"))
    return (long - short) / documents, (long - short) / words, report


def head(text: Path, documents: int, path: Path) -> Path:
    lines = islice(read_lines(text), documents)
    path.write_text("".join(f"{line}\n" for _, line in lines), "utf-8")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="documents as JSON Lines")
    parser.add_argument("release_1", type=Path, help="a checkout of release 1")
    parser.add_argument("--documents", type=int, nargs=2, default=(100, 1500))
    parser.add_argument("--repeats", type=int, default=4)
    arguments = parser.parse_args()
    commands = [(tasks, None) for tasks in TASKS]
    commands += [(tasks, arguments.release_1) for tasks in TASKS if len(tasks) == 1]
    runs: dict[tuple, tuple[list[Timed], list[Timed]]] = {each: ([], []) for each in commands}
    with tempfile.TemporaryDirectory() as folder:
        texts = [head(arguments.text, n, Path(folder, f"{n}.jsonl")) for n in arguments.documents]
        for command in commands * arguments.repeats:
            for text, timed in zip(texts, runs[command], strict=True):
                timed.append(annotate(text, *command))
    print(
        "| Task | CPU ms a document | Release 1 | Times faster | Parsing | Scoring | Inference "
        f"| Core-hours for Gigaword |\n|---|{'--:|' * 7}"
    )
    for tasks in TASKS:
        old = sum(added(*runs[(task,), arguments.release_1])[0] for task in tasks)
        new, a_word, report = added(*runs[tasks, None])
        cells = [" and ".join(f"`{task}`" for task in tasks), f"{1000 * new:.1f}"]
        cells += [f"{1000 * old:.1f}", f"{old / new:.2f}"]
        cells += [f"{report['time_shares'][step]:.0%}" for step in STEPS]
        print(f"| {' | '.join(cells)} | {a_word * GIGAWORD_WORDS / 3600:.0f} |")


if __name__ == "__main__":
    main()
