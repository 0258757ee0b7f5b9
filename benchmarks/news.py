"""Prints what can be counted about an output of `annotate --task relations` on news, unlabelled.

With --sample it also prints that many relations, each in its sentence, to be judged.
"""

import argparse
import re
from collections import Counter
from itertools import groupby
from random import Random

from amortilp_jobs.output.parts import read_rows

_COMPANY = re.compile(r"(?:The +)?([A-Z][\w&-]+)(?: +[A-Z][\w&-]+)* +(?:Inc|Corp|Ltd)\b")


def type_at(row: dict, character: int) -> str | None:
    covering = (e for e in row["entities"] if e["start_char"] <= character < e["end_char"])
    return next((entity["type"] for entity in covering), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--sample", type=int, default=0)
    arguments = parser.parse_args()
    rows = [row for row in read_rows(arguments.out) if row["words"]]
    full, short = Counter[str | None](), Counter[str | None]()
    for _, document in groupby(rows, lambda row: row["id"]):
        known: set[str] = set()
        for row in document:
            text = re.sub(r"\s", " ", row["text"])
            for word in re.finditer(r"([A-Z][\w&.-]*)((?: +[A-Z][\w&.-]*)*)", text):
                if word[1].rstrip(".") in known and not word[2]:
                    short[type_at(row, word.start())] += 1
            for name in _COMPANY.finditer(text):
                known.add(name[1])
                full[type_at(row, name.end() - 1)] += 1
    relations = [(row, relation) for row in rows for relation in row["relations"]]
    in_headlines = sum(row["text"].isupper() for row, _ in relations)
    print(f"{len(relations) - in_headlines} relations outside headlines, {in_headlines} in them")
    for what, types in (("full names of companies", full), ("later short names", short)):
        print(f"{types['Org'] / types.total():.0%} of {types.total()} {what} are Org")
    for number, (row, link) in enumerate(Random(0).sample(relations, arguments.sample), 1):
        line = (
            f"{number}. {link['head_text']} --{link['type']}--> {link['tail_text']}: {row['text']}"
        )
        print(" ".join(line.split()))


if __name__ == "__main__":
    main()
