from itertools import product
from pathlib import Path

import numpy as np
import pytest

from amortilp import InputError
from amortilp.model.activity import holds
from amortilp.model.mps_lp.reader import read_instance
from amortilp.model.structure import definition_of

FOLDER = Path(__file__).parents[2] / "fixtures" / "mps-lp"
FILES = sorted(FOLDER.glob("*.*p*"))
SCORES, CONSTANT = [-1.5, 9.5, 8.5, -4.5, 2.5, 20.5, 10.5], -7.25
ROWS = [
    ([2, 1, 8, 5, 9, 4, 4], -np.inf, 17),
    ([1, 1, 1, 1, 1, 1, 1], 2, 3),
    ([1, -1, 0, 0, 0, 0, 0], 0, 0),
    ([0, 0, -1.5, -2, 0.001, 0, 0], -2, np.inf),
    ([0, 0.1, -0.3, 0, 0.2, 0.7, 0], -0.3, 0.3),
    ([0, 0, 0, 0, 0, 0, 1], 1, 1),
]
LP = "Maximize\n obj: 3 a + 2 b + c\nSubject To\n cap: a + b + c <= 2\nBinaries\n a b c\nEnd\n"
MPS = """\
NAME t
ROWS
 N obj
 L cap
 L two
COLUMNS
 a obj -3 cap 1
 b obj -2 cap 1
 c obj -1 cap 1
RHS
 RHS cap 2
BOUNDS
 BV BND a
 BV BND b
 BV BND c
ENDATA
"""


def read(text):
    return read_instance(text, ".mps" if "ROWS" in text else ".lp")


def values(model):
    """The objective of every feasible solution."""
    rows = definition_of(model.structure).rows
    points = map(np.array, product((False, True), repeat=len(model.scores)))
    return {float(model.scores @ y + model.constant) for y in points if holds(rows, y)}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_one_model_as_each_program_writes_it(path):
    expected = {
        np.dot(SCORES, y) + CONSTANT
        for y in product((0, 1), repeat=7)
        if all(low - 1e-9 <= np.dot(row, y) <= high + 1e-9 for row, low, high in ROWS)
    }
    model = read(path.read_text())
    assert (values(model), model.structure.sense) == (expected, "min")


@pytest.mark.parametrize("name", ["x[0]", "x[a-b,-1][2]", "x[(1, 2)]", "2nd", "a-b", "end", "bin"])
def test_names_in_an_lp_file(name):
    model = read(LP.replace(" b ", f" {name} ").replace("cap", f"r{name}"))
    assert (model.structure.names, max(values(model))) == (("a", name, "c"), 5)


def test_subscripts_with_no_spaces_between_the_terms():
    model = read("max\n3x[0]+2x[1]\nst\nc[1]:x[0]+x[1]<=1\nbinary\nx[0] x[1]\nend\n")
    assert (model.structure.names, values(model)) == (("x[0]", "x[1]"), {0, 2, 3})


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("c - s = 1\nBounds\n 0 <= s <= 1", {1, 2, 3, 4, 5}),
        ("c + 2 s = 1\nBounds\n -1 <= s <= -0.5", {3, 4, 5, 6}),
        ("c + k <= 4.5\nBounds\n k = 3.5", {0, 1, 2, 3}),
        ("c <= 0\n one: ONE_VAR_CONSTANT = 1", {0}),
    ],
)
def test_slacks_and_constants_are_not_variables(rows, expected):
    model = read(LP.replace("c <= 2", rows))
    assert (model.structure.names, values(model)) == (("a", "b", "c"), expected)


def test_a_row_may_bound_an_integer():
    text = LP.replace("Binaries\n a b c", " c <= 1\nBinaries\n a b\nGenerals\n c")
    assert values(read(text)) == {0, 1, 2, 3, 4, 5}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" L cap", " L cap $ at most two"),
        ("obj -3 cap 1", "obj -3 cap 1 $the first"),
        (" RHS cap 2", " cap 2\n $ no set"),
        (" RHS cap 2", "RHS cap 2"),
        (" RHS cap 2", " two cap 2"),
        (" BV BND", " bv"),
        (" BV BND c", " BV BND c 1."),
        ("cap", "$cap"),
        ("-3", "-0.3D+01"),
        ("ENDATA\n", "ENDATA\nnotes\n"),
    ],
)
def test_spellings_of_mps(old, new):
    assert values(read(MPS.replace(old, new))) == {0, -1, -2, -3, -4, -5}


def test_long_names_with_spaces_as_cplex_writes_them():
    text = MPS.replace(" ", "  ").replace("NAME  ", "NAME ").replace(" b", " New York City")
    assert read(text).structure.names == ("a", "New York City", "c")


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (MPS, "ENDATA", " FX BND see 0\nENDATA", "line 16: the column see is not defined"),
        (MPS, "BV BND c", "UP BND c", "line 15"),
        (MPS, "BV BND c", "XX BND c 1", "line 15 must hold a bound's type"),
        (MPS, "BV BND c", "BV OTHER c", "BOUNDS holds the sets BND and OTHER"),
        (MPS, "cap 2", "cap 2 two", "line 11 must hold"),
        (MPS, "cap 2", "cap", "line 11 must hold"),
        (MPS, "cap 2", "cap nan", "line 11: 'nan' must be a number"),
        (MPS, "cap 2", "cap 2\n B two 1", "sets RHS and B, and solvers disagree"),
        (MPS, "cap 2", "cap 2\n RHS cap 1", "duplicate"),
        (MPS, "BOUNDS", "RANGES\n R cap\nBOUNDS", "line 13 must hold"),
        (MPS, "BOUNDS", "RANGE\n R cap 1\nBOUNDS", "line 12: RANGE is not a section"),
        (MPS, "BOUNDS", "RHS\n RHS two 1\nBOUNDS", "a second RHS section"),
        (MPS, "RHS\n", " a two 1\nRHS\n", "the column a comes a second time"),
        (MPS, "ROWS", "OBJSENCE\n MAX\nROWS", "line 2: OBJSENCE is not a section"),
        (MPS, "ROWS", "OBJSENSE\nROWS", "must be followed by MAX or MIN"),
        (
            (FOLDER / "ortools.mps").read_text(),
            "ENDATA",
            " FX BOUND see 0\nENDATA",
            "column see is not defined",
        ),
        (MPS, "L two", "L cap", "a second row is named cap"),
        (MPS, "L two", "LE two", "line 5 must hold a row's type"),
        (MPS, "ENDATA", "INDICATORS\n IF cap a 1\nENDATA", "indicator constraints"),
        (MPS, "ENDATA\n", "ENDATA\n" + MPS, "one model in a file"),
        (LP, "Binaries", "Bounds\n see = 0\nBinaries", "see stands only in Bounds"),
        (LP, "Binaries", " see = 0\nBinaries", "see is continuous"),
        (LP, "c <= 2", "see = 2", "see is continuous"),
        (LP, "c <= 2", "s <= 2\nBounds\n s <= 1", "s is continuous"),
        (LP, "End", "General Constraints\n g: c = AND ( a , b )\nEnd", "General Constraints"),
        ("/* two */\nmax: 3a + 2b;\nbin a, b;\n", "", "", "lp_solve's LP format"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_malformed_file_is_refused(text, old, new, message):
    with pytest.raises(InputError, match=message):
        read(text.replace(old, new))
