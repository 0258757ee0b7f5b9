"""Prints the table in the measurements: how fast text is annotated, and where the time goes."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from amortilp.files.lines import read_lines

STEPS = ("parsing", "scoring", "inference")


def annotate(text: Path, out: Path, task: str, workers: int) -> tuple[float, dict]:
    """The whole command's seconds, and its report."""
    command = [sys.executable, "-m", "amortilp_jobs", "annotate", text, out, "--task", task]
    start = time.perf_counter()
    subprocess.run([*command, "--workers", str(workers), "--quiet"], check=True, stdout=sys.stderr)
    return time.perf_counter() - start, json.loads((out / "_report.json").read_text())


def head(text: Path, documents: int, path: Path) -> Path:
    lines = islice(read_lines(text), documents)
    path.write_text("".join(f"{line}\n" for _, line in lines), "utf-8")
    return path


def table_row(task: str, seconds: float, report: dict) -> str:
    sentences = report["counts"]["sentences"]
    counts = (sentences, report["instances"], report["solver_instances"])
    cells = [f"`{task}`", *(f"{count:,}" for count in counts), f"{sentences / seconds:,.0f}"]
    cells += [f"{report['time_shares'][step]:.1%}" for step in STEPS]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="documents as JSON Lines")
    parser.add_argument("--slice", type=int, default=2000, help="documents for relations")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    rows = [
        "| Task | Sentences | Instances | Needed a solver | Sentences a second "
        "| Parsing | Scoring | Inference |",
        "|---|---|---|---|---|---|---|---|",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few = head(arguments.text, 20, folder / "few.jsonl")
        some = head(arguments.text, arguments.slice, folder / "some.jsonl")
        for task, text in (("srl", arguments.text), ("relations", some)):
            annotate(few, folder / f"warm-{task}", task, 1)  # Compiles the kernels, once.
            rows.append(table_row(task, *annotate(text, folder / task, task, arguments.workers)))
    print("\n".join(rows))


if __name__ == "__main__":
    main()
