"""Respells an LP file, as other programs write it, in the dialect that HiGHS reads."""

import re
from collections import Counter

import numpy as np

from amortilp.errors import InputError
from amortilp.model.mps_lp.auxiliary import Program
from amortilp.model.mps_lp.names import disguised, stated_variables

_FLAGS = re.MULTILINE | re.IGNORECASE
_COMMENT = re.compile(r"\\.*")
_GLPK_CONSTANT = re.compile(r"^\\\* constant term = (-?[\d.]+(?:e[-+]?\d+)?) \*\\$", _FLAGS)
_MORE_ROWS = re.compile(r"^[ \t]*(?:lazy constraints|user cuts)(?:[ \t]+-?\d)?[ \t]*$", _FLAGS)
_INTEGERS = "binary|binaries|bin|generals?|gen|integers?"
_KEYWORDS = rf"{_INTEGERS}|bounds?|end|semis?|sos|st|s\.t\.|m(?:ax|in)(?:imi[sz]e|imum)?"
_KEYWORD_AS_TERM = re.compile(rf"[-+] ?(?:[\d.]++(?:e[-+]?\d+)? )?({_KEYWORDS})(?!\S)", _FLAGS)
_LIST = re.compile(
    rf"^[ \t]*(?:{_INTEGERS})\s(.*?)(?=^[ \t]*(?:{_KEYWORDS}|semi-\w+)\s|\Z)", _FLAGS | re.S
)
_SUBSCRIPT = re.compile(r"(?<=[^\s+\-:<>=\[])\[(?:[^\[\]\n]|\[[^\[\]\n]*+\])*+\]")
_LABEL = re.compile(r"^([ \t]+)(\S+)(?=:(?!\S))", _FLAGS)
_WORD = re.compile(r"(?<=[ \t])\S+")
_ODD = re.compile(r"\A[\d.]|[-+*^:<>=/\[\]]")
_NO_NAME = re.compile(r"[-+*^:<>=/\[\]]*+[\d.]*+(?:e[-+]?\d+)?", re.IGNORECASE)
_NOT_LINEAR = re.compile(r"^(?:M\w+ )?(General Constraints|PWLObj|multi-objectives)$", _FLAGS)
_LP_SOLVE = re.compile(r";[ \t]*(?://.*)?$", re.MULTILINE)


def respelled(text: str) -> str:
    """Lines keep their numbers. Lazy constraints and cuts become ordinary rows."""
    text = _MORE_ROWS.sub("", _COMMENT.sub("", text.replace("\x1a", "")))
    return _SUBSCRIPT.sub(lambda found: disguised(found[0]), text)


def with_odd_names_disguised(text: str) -> str:
    """For files that a program wrote, with a space around each name and headings at the margin."""
    text = _with_disguised(text, set(_KEYWORD_AS_TERM.findall(text)))
    # Every 0-1 variable is listed, which shows that `a-b` or `2nd` is one name.
    listed = {word for words in _LIST.findall(text) for word in words.split()}
    odd = {word for word in listed if _ODD.search(word) and not _NO_NAME.fullmatch(word)}
    return _LABEL.sub(lambda found: found[1] + disguised(found[2]), _with_disguised(text, odd))


def commented_constant(text: str) -> float:
    """GLPK writes the objective's constant in a comment."""
    found = _GLPK_CONSTANT.search(text)
    return float(found[1]) if found else 0.0


def refuse_other_dialects(text: str) -> None:
    """Name the cause where HiGHS would report only a syntax error."""
    if found := _NOT_LINEAR.search(text):
        raise InputError(f"the model has Gurobi's {found[1]}: write linear rows and one objective")
    if _LP_SOLVE.search(_COMMENT.sub("", text)):
        raise InputError(
            "its lines end in semicolons, as in lp_solve's LP format, but only CPLEX's is read: "
            "convert it with `lp_solve -parse model.lp -wfmps model.mps`"
        )


def check_bounded_names(text: str, program: Program) -> None:
    """Refuse a bound that would fix a 0-1 variable, on a name that stands nowhere else."""
    domains = program.domains
    unused = program.n_rows_of_each() == 0
    fixing = ~domains.integer & ((domains.lower > 0) | (domains.upper < 1))
    suspects = np.flatnonzero(unused & fixing & (program.scores == 0))
    if len(suspects) and len({*domains.names} - {"Constant"}) > stated_variables(text):
        words = Counter(re.findall(r"[^\s+\-<>=:]+", _COMMENT.sub("", text)))
        for name in (domains.names[variable] for variable in suspects.tolist()):
            if words[name] == 1:
                raise InputError(f"the variable {name} stands only in Bounds: check its spelling")


def _with_disguised(text: str, names: set[str]) -> str:
    """A word at the very start of a line is left alone, since it may be a heading."""
    if not names:
        return text
    return _WORD.sub(lambda word: disguised(word[0]) if word[0] in names else word[0], text)
