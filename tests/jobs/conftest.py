"""A corpus of three shards, a folder for its output, and the command between them."""

import pytest

from corpora import (
    instances,
    solve_here,
    write_corpus,
)


@pytest.fixture
def corpus(tmp_path):
    return tmp_path / "corpus"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def rows(corpus):
    return write_corpus(corpus, **{name: instances(12, name) for name in "abc"})


@pytest.fixture
def solve(capsys, corpus, out):
    return lambda *flags: solve_here(capsys, corpus, out, *flags)
