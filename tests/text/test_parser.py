import sys
import weakref

import pytest

from amortilp import InputError
from amortilp.text import parser as parser_module
from amortilp.text.paragraphs import MAX_PARAGRAPH, pieces_of
from amortilp.text.parser import Parser, pipeline_version
from texts import news_sentences


@pytest.fixture(scope="module")
def parser(pipeline):
    return Parser(pipeline)


def assert_covers(text, located):
    """Every sentence and word is where it says, and only white space is left out."""
    for offset, sentence, _ in located:
        assert text[offset:].startswith(sentence.text)
        spans = zip(sentence.starts, sentence.ends, strict=True)
        assert [sentence.text[start:end] for start, end in spans] == sentence.words
        assert all(-1 <= head < len(sentence) for head in sentence.heads)
    words = [word for _, sentence, _ in located for word in sentence.words]
    assert "".join(words) == "".join(text.split())


def test_wrapped_text_parses_as_running_text_does(parser):
    text = "  Oswald killed\r\n  Kennedy.  Ruby\u00a0lived in\tDallas.\n"
    (located,) = parser.parse([text])
    assert_covers(text, located)
    for (_, sentence, _), expected in zip(located, news_sentences()[:2], strict=True):
        assert (sentence.words, sentence.heads) == (expected.words, expected.heads)
        assert (sentence.tags, sentence.lemmas) == (expected.tags, expected.lemmas)


def test_empty_texts_keep_their_place(parser):
    assert list(map(len, parser.parse(["", "Good news!", " \n "]))) == [0, 1, 0]


@pytest.mark.parametrize(
    "text", ["word " * 10_000, "x" * 50_000, "!" * 1000 + " 😀\x00\x1b"], ids=len
)
def test_nothing_is_lost_from_text_without_sentences(parser, text):
    (located,) = parser.parse([text])
    assert_covers(text, located)
    assert sum(note is not None for _, _, note in located) == len(text) // MAX_PARAGRAPH


def test_words_that_are_given_stay_one_sentence(parser):
    words = ["Oswald", "killed", "Kennedy", ".", "Ruby", "lived", "in", "New York", "."]
    sentence, empty = parser.parse_words([words, []])
    assert (sentence.words, sentence.heads.count(-1), len(empty)) == (words, 1, 0)


def test_only_the_components_in_use_run(pipeline, parser, tmp_path):
    import spacy

    assert parser._nlp.pipe_names == ["tagger", "parser", "attribute_ruler"]
    nlp = spacy.load(pipeline)
    nlp.add_pipe("sentencizer")
    nlp.to_disk(tmp_path)
    (located,) = Parser(str(tmp_path), syntax=False).parse(["Good news! Ruby lived in Dallas."])
    assert [(s.tags[0], set(s.deps)) for _, s, _ in located] == [("JJ", {""}), ("NNP", {""})]


def test_the_vocabulary_does_not_grow_for_ever(pipeline, monkeypatch):
    parser = Parser(pipeline)
    loaded = len(parser._nlp.vocab.strings)
    monkeypatch.setattr(parser_module, "_MAX_NEW_STRINGS", 100)
    parser.parse([" ".join(f"word{number}" for number in range(200))])
    assert len(parser._nlp.vocab.strings) == loaded


def test_the_words_that_a_pipeline_ships_are_no_reason_to_load_it_again(pipeline, monkeypatch):
    parser = Parser(pipeline)
    first = parser._nlp
    monkeypatch.setattr(parser_module, "_MAX_NEW_STRINGS", len(first.vocab.strings) // 2)
    parser.parse(["Good news!"])
    assert parser._nlp is first


def test_a_pipeline_with_no_parser_is_refused(tmp_path):
    import spacy

    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(InputError, match="has no dependency parser"):
        Parser(str(tmp_path))


def test_what_is_missing_comes_with_the_command_to_install_it(monkeypatch):
    with pytest.raises(InputError, match=r"python\S* -m spacy download en_absent_sm$"):
        pipeline_version("en_absent_sm")
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(InputError, match=r"-m pip install 'spacy>=3.8' && .* en_core_web_sm$"):
        pipeline_version()


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("Wrapped by\nJohn.\r\n \r\nNext.", ["Wrapped by\nJohn.", "Next."]),
        ("TITLE\n    First\n  line.\n    Second", ["TITLE", "First\n  line.", "Second"]),
        ("- met\n  John", ["- met\n  John"]),
        ("hanging\n    indent", ["hanging\n    indent"]),
    ],
)
def test_paragraphs(text, pieces):
    assert [piece.text for piece in pieces_of(text)] == pieces


def test_an_overlong_paragraph_is_cut_between_sentences():
    sentence = "Mr. Smith met J. Doe today. "
    pieces = list(pieces_of(sentence * 2000))
    assert len(pieces) == 3
    assert all(piece.start % len(sentence) == 0 and piece.note is None for piece in pieces)


def test_invisible_characters_are_no_part_of_a_word(parser):
    text = "\ufeffOswald killed\u200b Kennedy.\u200b\n\n\x1a"
    ((offset, sentence, _),), none = parser.parse([text, "\u200b"])
    assert (offset, sentence.words, none) == (1, ["Oswald", "killed", "Kennedy", "."], [])
    assert text[offset + sentence.starts[2] :].startswith("Kennedy")


def test_a_pipeline_with_no_tagger_is_refused(pipeline, tmp_path):
    import spacy

    spacy.load(pipeline, exclude=["tagger"]).to_disk(tmp_path)
    with pytest.raises(InputError, match="has no part-of-speech tagger"):
        Parser(str(tmp_path))


def test_a_package_that_is_no_pipeline_is_refused():
    with pytest.raises(InputError, match="cannot load the spaCy pipeline numpy"):
        Parser("numpy")


def test_the_old_pipeline_is_freed_before_another_is_loaded(pipeline, monkeypatch):
    parser = Parser(pipeline)
    old, load = weakref.ref(parser._nlp.get_pipe("attribute_ruler")), parser_module._load
    old().cycle, alive = old(), []
    monkeypatch.setattr(parser_module, "_MAX_NEW_STRINGS", -1)
    monkeypatch.setattr(parser_module, "_load", lambda *given: alive.append(old()) or load(*given))
    parser.parse(["Good news!"])
    assert alive == [None]


@pytest.mark.parametrize("extra", [{"LOWER": "news"}, {"IS_SENT_START": False}])
def test_remembered_rules_give_what_spacy_gives(pipeline, tmp_path, extra):
    import spacy

    nlp = spacy.load(pipeline, exclude=["ner"])
    nlp.get_pipe("attribute_ruler").add([[{"LOWER": "good"}, extra]], {"LEMMA": "glad"})
    nlp.to_disk(tmp_path)
    texts = ["Good Oswald killed Kennedy.", "Good news!", "news Good", "Ruby lived in Dallas."]
    parser = Parser(str(tmp_path))
    assert bool(parser._rules.names) == ("LOWER" in extra)
    for text, located in zip(texts * 2, parser.parse(texts) + parser.parse(texts), strict=True):
        found = [pair for _, s, _ in located for pair in zip(s.lemmas, s.pos, strict=True)]
        assert found == [(token.lemma_, token.pos_) for token in nlp(text)]


def test_the_lemmatizer_chooses_by_its_index_as_in_spacy(pipeline, tmp_path):
    import spacy
    from spacy.lookups import Lookups

    nlp, lookups = spacy.load(pipeline, exclude=["ner", "attribute_ruler"]), Lookups()
    nlp.add_pipe("attribute_ruler").add([[{"IS_SPACE": False}]], {"POS": "NOUN"})
    lookups.add_table("lemma_rules", {"noun": [["s", ""], ["es", ""]]})
    lookups.add_table("lemma_index", {"noun": ["box", "rose"]})
    lookups.add_table("lemma_exc", {})
    nlp.add_pipe("lemmatizer", config={"mode": "rule"}).initialize(lookups=lookups)
    nlp.to_disk(tmp_path)
    (located,) = Parser(str(tmp_path)).parse(["boxes roses"])
    assert [lemma for _, sentence, _ in located for lemma in sentence.lemmas] == ["box", "rose"]


def test_shorthand_is_parsed_as_the_full_word(pipeline):
    for shorthand in (True, False):
        parser = Parser(pipeline, shorthand=shorthand)
        seen = [
            parser._nlp.make_doc(w).to_array(["NORM", "SUFFIX"]).tolist()
            for w in ("pct", "percent")
        ]
        assert (seen[0] == seen[1]) == shorthand
        assert parser.parse(["5 pct"])[0][-1].sentence.words[-1] == "pct"
