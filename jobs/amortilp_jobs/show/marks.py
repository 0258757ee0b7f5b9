"""What the terminal and the web page have in common: a sentence with labelled stretches."""

import re
from collections.abc import Iterable, Iterator

from amortilp.tasks.columns import STANDARD_COLUMNS, Row, label_of

VERB = "V"

# Control characters could drive a terminal, and the overrides of direction could reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SPACE = re.compile(r"\s+")
_COLOURS = {
    VERB: "red",
    "ARG0": "blue",
    "ARG1": "green",
    "ARG2": "magenta",
    "Peop": "blue",
    "Org": "green",
    "Loc": "magenta",
}
_MOST_RAW = 300


def plain(text: object) -> str:
    """On one line, with whatever is not fit to display spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _SPACE.sub(" ", str(text)))


def colour_of(label: str) -> str:
    label = label.removeprefix("R-").removeprefix("C-")
    return _COLOURS.get(label, "yellow" if label.startswith("ARGM") else "cyan")


def stretches(text: str, spans: Iterable[tuple[str, Row]]) -> Iterator[tuple[str, str | None]]:
    """The whole text in order, in pieces that each have a span's label or none."""
    position = 0
    for label, span in sorted(spans, key=lambda labelled: labelled[1]["start_char"]):
        start, end = max(position, span["start_char"]), max(position, span["end_char"])
        yield plain(text[position:start]), None
        yield plain(text[start:end]), label
        position = end
    yield plain(text[position:]), None


def marked_spans(row: Row) -> list[tuple[str, Row]]:
    """Those to mark in the sentence: the entities, or else a user's task's first list of spans."""
    return next(iter(_span_lists(row).values()), [])


def other_values(row: Row) -> Iterator[tuple[str, str]]:
    """The name and the value of each column that nothing else shows, unless it is empty."""
    spans = _span_lists(row)
    for name, value in row.items():
        if name in list(spans)[1:]:
            yield (
                plain(name),
                plain("  ".join(f"[{s.get('text')} {label}]" for label, s in spans[name])),
            )
        elif name not in spans and not _has_a_place(row, name) and value not in (None, []):
            yield plain(name), plain(value)


def frames_of(row: Row) -> list[Row]:
    return _items(row, "frames", "text", "start_char", "end_char", "arguments")


def relations_of(row: Row) -> list[Row]:
    return _items(row, "relations", "head_text", "type", "tail_text")


def _has_a_place(row: Row, name: str) -> bool:
    shown = {"frames": frames_of(row), "relations": relations_of(row)}
    return name in STANDARD_COLUMNS or bool(shown.get(name))


def _span_lists(row: Row) -> dict[str, list[tuple[str, Row]]]:
    return {
        name: [(label_of(span) or name, span) for span in spans]
        for name in row
        if (spans := _items(row, name, "start_char", "end_char")) and not _has_a_place(row, name)
    }


def _items(row: Row, name: str, *keys: str) -> list[Row]:
    """The column's items, if it is a list in which each has a value for these keys."""
    items = row.get(name)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return []
    return items if all(item.get(key) is not None for item in items for key in keys) else []


def frame_spans(frame: Row) -> list[tuple[str, Row]]:
    return [(VERB, frame), *((argument["role"], argument) for argument in frame["arguments"])]


def text_of(row: Row) -> str:
    """The sentence; or only the start of input that could not be read."""
    text = row["text"] or ""
    return text if row["words"] or len(text) <= _MOST_RAW else f"{text[:_MOST_RAW]} ..."


def place_of(row: Row) -> str:
    """The file and line, as far as the id does not already say them."""
    file = "" if row["id"].startswith(row["file"]) else plain(row["file"])
    return ", ".join(filter(None, [file, row["line"] and f"line {row['line']}"]))


def remarks(row: Row) -> Iterator[str]:
    if row["status"] != "optimal":
        yield plain(": ".join(filter(None, [row["status"], row["error"]])))
    if row.get("note"):
        yield plain(f"note: {row['note']}")


def solution_of(row: Row) -> str:
    """For a row that `solve` wrote."""
    if row["objective"] is None:
        return "no solution"
    chosen = ", ".join(map(str, row["selected_names"] or row["selected"])) or "nothing selected"
    return plain(f"objective {row['objective']:.12g}: {chosen}")
