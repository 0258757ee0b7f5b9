"""Gives the commands small gzip files that hold endless input, under a cap on their memory.

    python benchmarks/limits.py [NAME ...]

Prints each one's exit status, CPU time, peak memory and message. Linux only.
"""

import gzip
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

CAP, CPU_SECONDS, MEGABYTE = 2_500_000_000, 60, 1 << 20
WORD = b"1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n"
ARFF = b"@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n"
ANNOTATE = ["annotate", "--task", "srl", "--workers", "1"]
TRAIN, SOLVE = ["train", "--task", "multilabel"], ["solve", "--workers", "1"]

# The command, the file's start, what then repeats, and for how many megabytes.
CASES = {
    "line.txt": (ANNOTATE, b"", b"word ", 1000),
    "wide-line.jsonl": (ANNOTATE, b'{"text": "', "😀".encode(), 1000),
    "deep.jsonl": (ANNOTATE, b"", b"[", 10),
    "lists.jsonl": (ANNOTATE, b"[", b"{},", 18),
    "blank.txt": (ANNOTATE, b"", b"\n", 1000),
    "sentence.conllu": (ANNOTATE, b"", WORD, 1000),
    "second-sentence.conllu": (ANNOTATE, WORD + b"\n", WORD, 1000),
    "comment.conllu": (ANNOTATE, b"# text = a", b" ", 15),
    "document.sgml": (ANNOTATE, b"<DOC>\n", b"a\n", 1000),
    "comments.sgml": (ANNOTATE, b"<DOC>", b"<!--", 15),
    "openings.sgml": (ANNOTATE, b"", b"<DOC>", 15),
    "row.csv": (ANNOTATE, b'id,text\n1,"', b"a\n", 1000),
    "cells.csv": (ANNOTATE, b"id,text\n", b"ab,", 18),
    "line.lp": (SOLVE, b"max\n", b"+ x ", 1000),
    "rows.lp": (SOLVE, b"max\n x\nst\n", b" x + y <= 1\n", 1000),
    "unended.lp": (SOLVE, b"max\n x\nst\n", b" x + y <= 1\n", 45),
    "comments.mps": (SOLVE, b"NAME\n", b"*\n", 1000),
    "line.arff": (TRAIN, ARFF, b"1,", 1000),
    "values.arff": (TRAIN, ARFF, b"10,", 18),
    "rows.arff": (TRAIN, ARFF, b"1,1\n", 1000),
    "rows.svm": (TRAIN, b"", b"1" + b" 1:1" * 100 + b"\n", 1000),
    "labels.svm": (TRAIN, b"".join(b"%d 1:1\n" % label for label in range(30_000)), b"\n", 0),
    "rows.corp": (["train", "--task", "relations"], b"", b"1\tO\t0\tO\tNN\ta\tO\tO\tO\n", 1000),
}


def limit():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def attempt(name, folder):
    command, start, unit, megabytes = CASES[name]
    path = folder / f"{name}.gz"
    member = gzip.compress(unit * (MEGABYTE // len(unit)))
    path.write_bytes(gzip.compress(start) + member * megabytes)
    arguments = [sys.executable, "-m", "amortilp_jobs", *command, path, folder / "out"]
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(arguments, stdout=said, stderr=said, preexec_fn=limit)
        _, status, usage = os.wait4(process.pid, 0)
        said.seek(0)
        message = next((line for line in said if name in line), "").replace(f"{folder}/", "")
    code, seconds = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
    print(f"{name:24}{code:3}{seconds:6.1f} s{usage.ru_maxrss / 1024:6.0f} MB  {message.strip()}")


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            attempt(name, Path(folder))
