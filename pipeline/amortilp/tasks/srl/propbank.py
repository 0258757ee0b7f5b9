"""Read sentences with PropBank arguments from JSON Lines, and a table of each verb's roles.

A line has `tokens` and `propositions`. A proposition has `predicate`, the index of a token, and
`arguments`, each with `start`, `end` (exclusive) and `role`. A line may also have `tags`, and its
own parse as `heads`, `deps` and `lemmas`. Lines without a parse are parsed with spaCy.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from amortilp.errors import InputError
from amortilp.files.lines import read_lines
from amortilp.tasks.srl.constraints import is_core
from amortilp.tasks.words import normal
from amortilp.text.parser import DEFAULT_PIPELINE, Parser
from amortilp.text.sentence import Sentence, Span

Frames = dict[int, dict[Span, str]]
"""For each verb's index, the role of each of its arguments."""


@dataclass(frozen=True)
class Labelled:
    sentence: Sentence
    frames: Frames


def read_propbank(
    path: str | Path, pipeline: str = DEFAULT_PIPELINE, shorthand: bool = True
) -> list[Labelled]:
    """The sentences with their verbs' frames. Those of nouns and adjectives are left out."""
    data = []
    for number, line in read_lines(path):
        try:
            if line.strip():
                data.append(_labelled(json.loads(line, parse_float=_number)))
        except (ValueError, RecursionError) as error:
            reason = error if isinstance(error, InputError) else "it is not one JSON object"
            raise InputError(f"{path}, line {number}: {reason}; correct or remove it") from None
    if not data:
        raise InputError(f"{path} holds no sentences; give JSON Lines with PropBank arguments")
    return _parsed(data, pipeline, shorthand)


def read_verb_roles(path: str | Path) -> dict[str, set[str]]:
    """Lines of a lemma, a tab and its core roles."""
    roles: dict[str, set[str]] = {}
    for number, line in read_lines(path):
        lemma, *allowed = line.replace('"', "").split() or [""]
        if not lemma or [word.lower() for word in allowed] == ["roles"]:
            continue
        if not allowed or not all(map(is_core, allowed)) or not set(lemma).isdisjoint(",;"):
            raise InputError(
                f"{path}, line {number}: write a lemma, a tab and core roles such as 'ARG0 ARG1'"
            )
        roles.setdefault(normal(lemma), set()).update(allowed)
    return roles


def _number(text: str) -> float:
    """pandas writes the index 3 as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _labelled(record: Any) -> Labelled:
    words = _list(record, "tokens", str)
    if not words or not all(word.strip() for word in words):
        raise InputError("'tokens' must hold at least one word, and no blank ones")
    columns = {
        key: _list(record, key, int if key == "heads" else str, len(words))
        for key in ("lemmas", "tags", "heads", "deps")
        if record.get(key) is not None
    }
    if ("heads" in columns) != ("deps" in columns) or (
        "heads" in columns and "tags" not in columns
    ):
        raise InputError("a parse needs all of 'heads', 'deps' and 'tags'")
    sentence = Sentence.from_words(words, **columns)
    _check_tree(sentence.heads)
    frames: Frames = {}
    for proposition in _list(record, "propositions", dict):
        verb = _index(proposition, "predicate", 0, len(words) - 1)
        arguments = [_argument(item, len(words)) for item in _list(proposition, "arguments", dict)]
        if not sentence.tags[verb] or sentence.tags[verb].startswith("V"):
            frames.setdefault(verb, {}).update(a for a in arguments if a[1] not in ("V", "C-V"))
    return Labelled(sentence, frames)


def _argument(record: dict[str, Any], length: int) -> tuple[Span, str]:
    start = _index(record, "start", 0, length - 1)
    end = _index(record, "end", start + 1, length)
    if not isinstance(record.get("role"), str) or not record["role"]:
        raise InputError("every argument needs a 'role'")
    return (start, end), record["role"]


def _list(record: Any, key: str, kind: type, length: int | None = None) -> list[Any]:
    values = record.get(key) if isinstance(record, dict) else None
    if not isinstance(values, list) or not all(type(value) is kind for value in values):
        items = {str: "strings", int: "whole numbers", dict: "objects"}[kind]
        raise InputError(f"expected an object in which {key!r} is a list of {items}")
    if length is not None and len(values) != length:
        raise InputError(f"{key!r} has {len(values)} items for {length} tokens")
    return values


def _index(record: dict[str, Any], key: str, lowest: int, highest: int) -> int:
    value = record.get(key)
    if type(value) is not int or not lowest <= value <= highest:
        raise InputError(f"{key!r} must be a number from {lowest} to {highest}, not {value!r}")
    return value


def _check_tree(heads: Sequence[int]) -> None:
    rooted = {-1}
    for word in range(len(heads)):
        trail = set()
        while word not in rooted:
            if word in trail or not 0 <= word < len(heads):
                raise InputError("'heads' must form a tree: count from 0, with -1 for the root")
            trail.add(word)
            word = heads[word]
        rooted |= trail


def _parsed(data: list[Labelled], pipeline: str, shorthand: bool) -> list[Labelled]:
    """The parser's tags replace the file's, since those are what a model will meet in use."""
    unparsed = [index for index, item in enumerate(data) if not any(item.sentence.deps)]
    if unparsed:
        parser = Parser(pipeline, shorthand=shorthand)
        sentences = parser.parse_words([data[index].sentence.words for index in unparsed])
        for index, sentence in zip(unparsed, sentences, strict=True):
            data[index] = replace(data[index], sentence=sentence)
    return data
