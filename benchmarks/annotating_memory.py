"""Prints a worker's memory as it annotates a corpus again and again.

In each round a letter is added to every capitalised word, so the vocabulary never stops growing.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from amortilp.files.lines import read_lines

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="documents as JSON Lines")
    parser.add_argument("--rounds", type=int, default=10, choices=range(1, 27))
    parser.add_argument("--task", action="append", required=True)
    arguments = parser.parse_args()
    texts = [json.loads(line)["text"] for _, line in read_lines(arguments.text)]
    with tempfile.TemporaryDirectory() as name:
        text, out = Path(name, "text.jsonl"), Path(name, "out")
        with text.open("w") as file:
            for letter in "abcdefghijklmnopqrstuvwxyz"[: arguments.rounds]:
                for each in texts:
                    print(json.dumps({"text": _NAME.sub(rf"\g<0>{letter}", each)}), file=file)
        flags = [flag for task in arguments.task for flag in ("--task", task)]
        command = [sys.executable, "-m", "amortilp_jobs", "annotate", text, out, *flags]
        worker = psutil.Popen([*command, "--workers", "1", "--quiet"], stdout=subprocess.DEVNULL)
        peaks: dict[int, int] = {}
        while worker.poll() is None:
            done = len(list(out.glob("[!_.]*.parquet")))
            if done not in peaks and peaks:
                print(f"part {done}: at most {peaks[max(peaks)] >> 20} MB", flush=True)
            peaks[done] = max(peaks.get(done, 0), worker.memory_info().rss)
            time.sleep(0.2)
    sys.exit(worker.returncode)


if __name__ == "__main__":
    main()
