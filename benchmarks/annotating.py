"""Prints the table of annotation's speed: CPU time for each added document, beside release 1's.

Each command runs on some documents and on more, in one process, so that start-up cancels out.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from amortilp.files.lines import read_lines

GIGAWORD_WORDS = 4.0e9
STEPS = ("parsing", "scoring", "inference")
TASKS = (["srl"], ["relations"], ["srl", "relations"])


def annotate(text: Path, tasks: list[str], checkout: Path | None) -> tuple[float, dict]:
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


def added(
    few: Path, many: Path, tasks: list[str], checkout: Path | None
) -> tuple[float, float, dict]:
    """Seconds for each added document and each added word, and the report of the longer run."""
    annotate(many, tasks, checkout)  # Compiles the kernels, if that is still to be done.
    (short, first), (long, report) = (annotate(text, tasks, checkout) for text in (few, many))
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
    arguments = parser.parse_args()
    print(
        "| Task | CPU ms a document | Release 1 | Times faster | Parsing | Scoring | Inference "
        f"| Core-hours for Gigaword |\n|---|{'--:|' * 7}"
    )
    with tempfile.TemporaryDirectory() as folder:
        texts = [head(arguments.text, n, Path(folder, f"{n}.jsonl")) for n in arguments.documents]
        before: dict[str, float] = {}
        for tasks in TASKS:
            if len(tasks) == 1:
                before[tasks[0]] = added(*texts, tasks, arguments.release_1)[0]
            old = sum(before[task] for task in tasks)
            new, a_word, report = added(*texts, tasks, None)
            cells = [" and ".join(f"`{task}`" for task in tasks), f"{1000 * new:.1f}"]
            cells += [f"{1000 * old:.1f}", f"{old / new:.2f}"]
            cells += [f"{report['time_shares'][step]:.0%}" for step in STEPS]
            print(f"| {' | '.join(cells)} | {a_word * GIGAWORD_WORDS / 3600:.0f} |", flush=True)


if __name__ == "__main__":
    main()
