"""Writes the training file of the shipped model of roles: PropBank's sentences, and more like news.

PropBank-EWT is web text. It has few sentences that end in *he said*, and few in which an amount
rises or falls. The first are made here from its own sentences, and the second from patterns.
Their roles are model-labelled, after PropBank's frames for these verbs.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

from amortilp.files.lines import read_lines

SPEAKERS = "he|she|they|it|the company|officials|analysts|a spokesman|the report|police|Ms. Quill"
SAYING = "said|said|said|said|added|noted|reported"
THINGS = (
    "sales|profit|exports|the index|prices|output|net income|unemployment|its shares|demand"
    "|the trade deficit|orders for machinery|the number of visitors|spending on food|the rate"
)
AGENTS = "the bank|the company|it|the government|the board"
CHANGES = "rose|fell|rose|fell|increased|declined|dropped|grew|climbed|jumped|slipped|decreased"
CAUSINGS = "raised|cut|increased|reduced|lowered|boosted"
UNITS = "percent|percent|million dollars|billion dollars|million|cents|tons|billion yen|points"
TIMES = "in March|in 1994|last year|in the first quarter|last month|in the year to June|this week"
EARLIER = "a year earlier|a year ago|in February|in 1993|the previous month|last year|in December"
BASES = "a year earlier|a year ago|February|1993|the previous month|the same period last year"

Phrase = tuple[str | None, str]
"""A role, if it has one, and its words."""


def reported(record: dict, random: Random) -> dict:
    words = record["tokens"][:-1]
    phrases = [("ARG1", " ".join(words)), (None, ","), ("ARG0", _pick(SPEAKERS, random))]
    if random.random() < 0.3:
        phrases = [(None, '"'), *phrases[:2], (None, '"'), phrases[2]]
    return _record([*phrases, ("V", _pick(SAYING, random))])


def change(random: Random) -> dict:
    def amount(unit: str) -> str:
        return f"{random.uniform(1, 300 if ' ' in unit else 30):.{random.randrange(3)}f} {unit}"

    def maybe(chance: float, role: str, words: str) -> Iterator[Phrase]:
        if random.random() < chance:
            yield role, words

    thing, unit = ("ARG1", _pick(THINGS, random)), _pick(UNITS, random)
    phrases: list[Phrase] = [thing, ("V", _pick(CHANGES, random))]
    if random.random() < 0.2:
        phrases = [("ARG0", _pick(AGENTS, random)), ("V", _pick(CAUSINGS, random)), thing]
    by = "by " if len(phrases) > 2 else _pick("|||by |about |a revised ", random)
    phrases += maybe(0.7, "ARG2", by + amount(_pick(f"percent|percent|{unit}", random)))
    start = _pick(f"{amount(unit)}|{amount(unit)} {_pick(EARLIER, random)}", random)
    ends = [*maybe(0.7, "ARG4", f"to {amount(unit)}")]
    ends += maybe(
        0.7, "ARG3", f"from {start if ends or random.random() < 0.4 else _pick(BASES, random)}"
    )
    if random.random() < 0.2:
        ends.reverse()
    place = random.randrange(2)
    ends[place:place] = maybe(0.5, "ARGM-TMP", _pick(TIMES, random))
    return _record(phrases + ends)


def _pick(choices: str, random: Random) -> str:
    return random.choice(choices.split("|"))


def _record(phrases: list[Phrase]) -> dict:
    tokens, arguments = [], []
    for role, words in phrases:
        start = len(tokens)
        tokens += words.split()
        arguments += [{"start": start, "end": len(tokens), "role": role}] if role else []
    tokens[0] = tokens[0][0].upper() + tokens[0][1:]
    verb = next(argument["start"] for argument in arguments if argument["role"] == "V")
    return {"tokens": [*tokens, "."], "propositions": [{"predicate": verb, "arguments": arguments}]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("propbank", type=Path, nargs="+", help="JSON Lines to train on")
    records = [
        json.loads(line) for path in parser.parse_args().propbank for _, line in read_lines(path)
    ]
    random = Random(0)
    statements = [r for r in records if len(r["tokens"]) > 12 and r["tokens"][-1] == "."]
    statements = [r for r in statements if r["propositions"] and '"' not in r["tokens"]]
    records += [reported(record, random) for record in random.sample(statements, 700)]
    records += [change(random) for _ in range(700)]
    print("\n".join(map(json.dumps, records)))


if __name__ == "__main__":
    main()
