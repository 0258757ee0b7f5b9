"""Rows as one self-contained web page. All text from the rows passes through `_text`."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby

from amortilp.tasks.columns import Row
from amortilp_jobs.show import marks

SIGNATURE = '<!doctype html>\n<html lang="en">\n<meta name="generator" content="amortilp">\n'
"""How every such page starts."""

_HEAD = """\
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark }
body { font: 16px/1.9 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem;
       overflow-wrap: anywhere }
h1 { font-size: 1.3rem }
h2 { font-size: 1rem; margin: 2rem 0 0; border-bottom: 1px solid #8885 }
h2 small { font-weight: normal; opacity: .65; margin-left: 1em }
p { margin: .9rem 0 0 }
ul { margin: .2rem 0; padding-left: 1.6rem; font-size: .92rem }
mark { color: inherit; padding: .1em .3em; border-radius: .3em }
mark b { font-size: .7em; margin-left: .3em; white-space: nowrap }
.remark { margin: 0; font-style: italic; color: #c60 }
.red { background: #f445 } .blue { background: #39f5 } .green { background: #3b55 }
.magenta { background: #b5e5 } .yellow { background: #fb15 } .cyan { background: #2cc5 }
</style>
"""


def page_of(title: str, rows: Iterable[Row], annotated: bool) -> Iterator[str]:
    yield f"{SIGNATURE}{_HEAD}<title>{_text(title)}</title>\n<h1>{_text(title)}</h1>\n"
    for document, group in groupby(rows, lambda row: row["id"]):
        for number, row in enumerate(group):
            if number == 0:
                place = marks.place_of(row) if annotated else ""
                yield f"<h2>{_text(document)} <small>{_text(place)}</small></h2>\n"
            yield _sentence(row) if annotated else f"<p>{_text(marks.solution_of(row))}</p>\n"
            for remark in marks.remarks(row):
                yield f'<p class="remark">{_text(remark)}</p>\n'
    yield "</html>\n"


def _sentence(row: Row) -> str:
    items = [_frame(row["text"], frame) for frame in marks.frames_of(row)]
    items += [_relation(relation) for relation in marks.relations_of(row)]
    items += [_text(f"{name}: {value}") for name, value in marks.other_values(row)]
    listed = "".join(f"<li>{item}</li>\n" for item in items)
    sentence = _marked(marks.stretches(marks.text_of(row), marks.marked_spans(row)))
    return f"<p>{sentence}</p>\n" + (f"<ul>\n{listed}</ul>\n" if items else "")


def _frame(text: str, frame: Row) -> str:
    """From the frame's first span to its last, since the sentence stands above it."""
    return _marked(list(marks.stretches(text, marks.frame_spans(frame)))[1:-1])


def _relation(relation: Row) -> str:
    head, kind, tail = (_text(relation[key]) for key in ("head_text", "type", "tail_text"))
    return f'{head} <mark class="red">{kind} &rarr;</mark> {tail}'


def _marked(stretches: Iterable[tuple[str, str | None]]) -> str:
    return "".join(
        f'<mark class="{marks.colour_of(label)}">{_text(text)} <b>{_text(label)}</b></mark>'
        if label
        else _text(text)
        for text, label in stretches
    )


def _text(value: object) -> str:
    return escape(marks.plain(value))
