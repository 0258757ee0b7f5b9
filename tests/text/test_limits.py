import pytest

from amortilp import InputError
from amortilp.text import excerpts, passage
from documents import errors, parquet

WORD = "1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n"
ENDLESS = {
    "a.conllu": (WORD + "\n", "", WORD, "a blank line after each"),
    "a.sgml": ("<DOC>\nGo</DOC>\n", "<DOC>", "words\n", "between <DOC> and </DOC>"),
    "a.csv": ("text\nGo\n", '"', "words\n", "close its quotation marks"),
}


@pytest.mark.parametrize("name", ENDLESS)
@pytest.mark.parametrize("limit", ["MAX_BLOCK_LINES", "MAX_LINE"])
def test_a_record_with_no_end_stops_its_file(read, monkeypatch, name, limit):
    monkeypatch.setattr(passage, limit, 1000)
    monkeypatch.setattr(excerpts, "EXCERPT_BYTES", 512)
    sound, start, line, remedy = ENDLESS[name]
    first, second = read(name, sound + start + line * 5000)
    assert (first.text, second.line) == ("Go", 3)
    assert "the rest of the file is not read" in second.error and remedy in second.error


@pytest.mark.parametrize("opening", ["<!--", "<![CDATA[", "<DOCNO>", "<P a=", "<TEXT "])
def test_markup_that_is_never_closed_stays_text(read, opening):
    (found,) = read("a.sgml", f"<DOC><TEXT>{opening * 40_000}</TEXT></DOC>")
    assert found.text == (opening * 40_000).strip()


def test_a_parquet_text_past_the_limit(read, monkeypatch):
    monkeypatch.setattr("amortilp.text.parquet.MAX_LINE", 1000)
    assert list(errors(read("a.parquet", parquet({"text": ["Go", "x" * 1001]})))) == [2]
    with pytest.raises(InputError, match="a text of over"):
        read("a.parquet", parquet({"text": ["x" * 5000]}))
