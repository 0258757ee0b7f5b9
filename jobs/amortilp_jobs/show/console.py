"""Rows in a terminal. The user's text goes into `Text` objects, which read no markup."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from amortilp.tasks.columns import Row
from amortilp_jobs.show import marks
from amortilp_jobs.show.marks import colour_of, plain


def print_rows(rows: Iterable[Row], annotated: bool, console: Console) -> None:
    for block in _blocks(rows, annotated):
        with console.capture() as capture:
            console.print(block)
        # Rich pads lines to the full width, which spoils copying and comparing.
        console.file.writelines(f"{line.rstrip()}\n" for line in capture.get().splitlines())


def _blocks(rows: Iterable[Row], annotated: bool) -> Iterator[RenderableType]:
    for document, group in groupby(rows, lambda row: row["id"]):
        for number, row in enumerate(group):
            if number == 0:
                place = f"  {marks.place_of(row)}" if annotated else ""
                yield Text.assemble((plain(document), "bold underline"), (place, "dim"))
            yield from _sentence(row) if annotated else [_indented(marks.solution_of(row))]
            for remark in marks.remarks(row):
                yield _indented(Text(remark, "bold yellow"))
            if annotated:
                yield Text()


def _sentence(row: Row) -> Iterator[RenderableType]:
    line = Text()
    for text, label in marks.stretches(marks.text_of(row), marks.marked_spans(row)):
        if label is None:
            line.append(text)
        else:
            line.append(f"[{text} {plain(label)}]", colour_of(label))
    if line.plain.strip():
        yield line
    if frames := marks.frames_of(row):
        yield _indented(_frames(frames))
    for relation in marks.relations_of(row):
        head, kind, tail = (plain(relation[key]) for key in ("head_text", "type", "tail_text"))
        yield _indented(Text.assemble(head, (f" --{kind}--> ", "bold red"), tail))
    for name, value in marks.other_values(row):
        yield _indented(Text.assemble((f"{name}: ", "dim"), value))


def _frames(frames: list[Row]) -> Table:
    table = Table.grid(padding=(0, 2))
    for _ in range(3 if any(frame["arguments"] for frame in frames) else 1):
        table.add_column(overflow="fold")
    for frame in frames:
        verb = Text(plain(frame["text"]), f"bold {colour_of(marks.VERB)}")
        if not frame["arguments"]:
            table.add_row(verb)
        for number, argument in enumerate(frame["arguments"]):
            role = Text(plain(argument["role"]), colour_of(argument["role"]))
            table.add_row(None if number else verb, role, Text(plain(argument["text"])))
    return table


def _indented(block: RenderableType) -> Padding:
    return Padding.indent(Text(block) if isinstance(block, str) else block, 2)
