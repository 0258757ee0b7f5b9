from html.parser import HTMLParser
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from amortilp_jobs import cli
from texts import NEWS

FIXTURE = Path(__file__).parents[2] / "fixtures" / "annotated-v1"
MARKUP = "<script>[bold]\x1b[2J&amp;:smile:"
SPELLED = r"<script>[bold]\x1b[2J&amp;:smile:"


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        cli.main(list(map(str, arguments)))
    return stop.value.code


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """The news, and a copy with markup in an id, an argument and a broken line."""
    folder = tmp_path_factory.mktemp("show")
    news = NEWS.read_text("utf-8")
    odd = news.replace("Kennedy", f"Kennedy{MARKUP}").replace("dallas", MARKUP)
    (folder / "a.conllu").write_text(f"{news}{odd}{MARKUP}\n", "utf-8")
    for task in ("srl", "relations"):
        assert run("annotate", folder / "a.conllu", folder / task, "--task", task) == 1
    return folder


@pytest.mark.parametrize(
    ("task", "lines"),
    [
        ("srl", ["Oswald killed Kennedy.", "  killed  ARG0  Oswald", "          ARG1  Kennedy"]),
        ("relations", ["[Oswald Peop] killed [Kennedy Peop].", "  Oswald --Kill--> Kennedy"]),
    ],
)
def test_the_terminal(outputs, capsys, task, lines):
    assert run("show", outputs / task, "--limit", 1) == 0
    printed = capsys.readouterr()
    assert printed.out.splitlines() == ["dallas  a.conllu, line 1", *lines, ""]
    assert "--limit 0" in printed.err

    assert run("show", outputs / task, "--limit", 0) == 0
    printed = capsys.readouterr()
    assert printed.out.count(SPELLED) >= 3 and "\x1b" not in printed.out
    assert "invalid: CoNLL-U has 10 fields" in printed.out and not printed.err


def test_one_document(outputs, capsys):
    assert run("show", outputs / "srl", "--id", "dallas") == 0
    shown = capsys.readouterr().out
    assert "Ruby" in shown and "company" not in shown
    assert run("show", outputs / "srl", "--id", "absent") == 2


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("task", "line"),
    [("srl", "Oswald ARG0 killed V Kennedy ARG1"), ("relations", "Oswald Kill → Kennedy")],
)
def test_the_page_escapes_the_text(outputs, tmp_path, task, line):
    assert run("show", outputs / task, "--html", tmp_path / "page.html") == 0
    page = Page(tmp_path / "page.html")
    assert line in page.text and "Zoë" in page.text
    assert page.text.count(SPELLED) >= 3 and "script" not in page.tags


def test_only_its_own_page_is_replaced(outputs, tmp_path):
    own, other = tmp_path / "own.html", tmp_path / "other.html"
    other.write_text("<!doctype html>mine")
    assert [run("show", outputs / "srl", "--html", path) for path in (own, own, other)] == [0, 0, 2]
    assert other.read_text() == "<!doctype html>mine"


def test_the_output_of_solve(tmp_path, capsys):
    (tmp_path / "a.lp").write_text("Maximize\n 2 x + y\nSubject To\n x + y <= 1\nBinary\n x y\nEnd")
    assert run("solve", tmp_path / "a.lp", tmp_path / "out") == 0
    capsys.readouterr()
    assert run("show", tmp_path / "out") == 0
    assert capsys.readouterr().out == "a.lp\n  objective 2: x\n"


@pytest.mark.parametrize(("task", "text"), [("srl", "ARG0  Oswald"), ("relations", "--Kill-->")])
def test_output_in_format_1_still_opens(capsys, task, text):
    assert run("show", FIXTURE / task) == 0
    assert text in capsys.readouterr().out


def test_a_verb_with_no_arguments_stays_on_one_line(tmp_path, capsys):
    (tmp_path / "a.conllu").write_text("1\tStop\tstop\tVERB\tVB\t_\t0\troot\t_\t_\n")
    assert run("annotate", tmp_path / "a.conllu", tmp_path / "out", "--task", "srl") == 0
    capsys.readouterr()
    assert run("show", tmp_path / "out") == 0
    assert capsys.readouterr().out.splitlines()[1:3] == ["Stop", "  Stop"]


def test_a_page_never_stands_among_the_parts(outputs):
    out = outputs / "srl"
    assert [run("show", out, "--html", out / name) for name in ("a.html", "_a.html")] == [2, 0]
    assert pq.read_table(out).num_rows
