"""Checks each line of an MPS file, and respells it in the one dialect that HiGHS reads reliably.

HiGHS reads a missing value as 0, makes a new variable of a misspelt name, and merges sets of
right-hand sides, all without a warning.
"""

import re
from collections.abc import Callable

from amortilp.errors import InputError
from amortilp.model.mps_lp.names import disguised, stated_variables

Splitter = Callable[[str, bool], list[str]]
"""A line's fields. The flag says that the first is a type, as in ROWS and BOUNDS."""

_SETTINGS = ("OBJSENSE", "OBJSENS", "OBJNAME")
_WITH_ARGUMENT = ("NAME", *_SETTINGS)
_MORE_ROWS = ("LAZYCONS", "USERCUTS")
_UNSUPPORTED = {
    **dict.fromkeys(("QUADOBJ", "QMATRIX", "QSECTION", "QCMATRIX", "CSECTION"), "quadratic terms"),
    **dict.fromkeys(("SOS", "SETS"), "special ordered sets (SOS)"),
    "INDICATORS": "indicator constraints",
    "GENCONS": "general constraints",
    "PWLOBJ": "a piecewise-linear objective",
}
_SECTIONS = ("ROWS", "COLUMNS", "RHS", "RANGES", "BOUNDS", "ENDATA")
_TYPED = ("ROWS", "BOUNDS", *_MORE_ROWS)
_HEADINGS = {*_WITH_ARGUMENT, *_MORE_ROWS, *_UNSUPPORTED, *_SECTIONS}
_BOUNDS_WITH_VALUE, _BOUNDS_WITHOUT = ("UP", "LO", "FX", "UI", "LI"), ("BV", "FR", "MI", "PL", "SC")
_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d+)(?:[ed][-+]?\d+)?|inf(?:inity)?)", re.I | re.A)
_DOLLAR = re.compile(r"(?<=\s)\$\S*")
_GLPK_HEADER = re.compile(r"\* Problem:.*\n\* Class: +(?:LP|MIP)\n")
_PULP_MAXIMIZE = re.compile(r"^\*SENSE:Maximize", re.MULTILINE | re.IGNORECASE)


class _Fault(InputError):
    line = 0


def respelled(text: str) -> str:
    """Of the ways to split lines into fields, the first that fits the whole file is taken."""
    faults = []
    for split in (_at_spaces, _at_fixed_columns, _at_wide_gaps):
        try:
            return _Respelling(text, split).result()
        except _Fault as fault:
            faults.append(fault)
    furthest = max(faults, key=lambda fault: (fault.line, str(fault).startswith(":")))
    raise InputError(f"line {furthest.line}{furthest}")


def constant_sign(text: str) -> int:
    """The objective's right-hand side is minus its constant, but GLPK writes the constant."""
    return -1 if _GLPK_HEADER.match(text) else 1


def _at_spaces(line: str, typed: bool) -> list[str]:
    return line.split()


def _at_fixed_columns(line: str, typed: bool) -> list[str]:
    if (line[:1] + line[3:4] + line[12:14] + line[22:24] + line[47:49]).strip():
        raise _Fault(" does not keep to the columns of fixed MPS")
    fields = line[1:3], line[4:12], line[14:22], line[24:39], line[39:47], line[49:]
    return [field.strip() for field in fields if field.strip()]


def _at_wide_gaps(line: str, typed: bool) -> list[str]:
    """As CPLEX writes long names with spaces in them."""
    *kind, rest = line.split(maxsplit=1) if typed else [line]
    return [*kind, *(field.strip() for field in rest.split("  ") if field.strip())]


class _Respelling:
    def __init__(self, text: str, split: Splitter) -> None:
        self._text, self._split = text, split
        self._section = ""
        self._seen: set[str] = set()
        self._rows: dict[str, str] = {}
        self._columns: dict[str, str] = {}
        self._fixed: set[str] = set()
        self._set_names: dict[str, str] = {}
        self._objective: str | None = None
        self._sense: str | None = None

    def result(self) -> str:
        lines = []
        for number, line in enumerate(self._text.split("\n"), 1):
            try:
                if line.strip(" \t\x1a") and not line.startswith("*"):
                    lines.append(self._line(line))
            except _Fault as fault:
                fault.line = number
                raise
        if self._sense is None and _PULP_MAXIMIZE.search(self._text):
            raise InputError(
                "only the comment *SENSE:Maximize gives its sense, and under that comment PuLP 4 "
                "negates the objective while PuLP 3 does not. Write the file with "
                "writeMPS(path, with_objsense=True) or writeLP(path), or replace the comment with "
                "the line OBJSENSE MAX (PuLP 3) or OBJSENSE MIN (PuLP 4)"
            )
        if "ENDATA" not in self._seen:
            raise InputError("cannot read it as MPS: it has no ENDATA line, so it may be cut short")
        return "\n".join(["NAME", "OBJSENSE", f" {self._sense or 'MIN'}", *filter(None, lines), ""])

    def _line(self, line: str) -> str | None:
        section, (first, *rest) = self._section, self._without_comment(line).split() or [""]
        word = first.upper()
        if word in _HEADINGS and (not rest or self._takes_argument(word, line)):
            return self._heading(word, rest)
        if not first or section == "ENDATA":
            return None
        if section in _UNSUPPORTED:
            raise _Fault(f": the model has {_UNSUPPORTED[section]}; write linear rows instead")
        if section in _SETTINGS:
            self._setting(section, [first, *rest])
            return None
        if section in ("", "NAME") or not (rest or line[0].isspace()):
            raise _Fault(f": {first[:40]} is not a section of MPS, such as ROWS or COLUMNS")
        if "'MARKER'" in rest:
            return self._marker(rest[-1])
        fields = self._split(self._without_comment(line), section in _TYPED)
        if section == "COLUMNS":
            return self._column(fields)
        if section in ("RHS", "RANGES"):
            return self._sides(fields)
        return self._bound(fields) if section == "BOUNDS" else self._row(fields)

    def _without_comment(self, line: str) -> str:
        """From the third field on, a `$` that begins no name begins a comment."""
        for word in _DOLLAR.finditer(line) if "$" in line else ():
            known = word[0] in self._rows or word[0] in self._columns
            if not known and (word[0] == "$" or len(line[: word.start()].split()) > 1):
                return line[: word.start()]
        return line

    def _takes_argument(self, word: str, line: str) -> bool:
        at_margin = word not in _SECTIONS and not line[0].isspace()
        return at_margin or (word in _WITH_ARGUMENT and "ROWS" not in self._seen)

    def _heading(self, word: str, argument: list[str]) -> str | None:
        if "ENDATA" in self._seen and word != "ENDATA":
            raise _Fault(f": {word} comes after ENDATA; keep one model in a file")
        if self._section.startswith("OBJSENS") and not self._sense:
            raise _Fault(": OBJSENSE must be followed by MAX or MIN")
        if word in self._seen and word not in (*_MORE_ROWS, "ENDATA"):
            raise _Fault(f": a second {word} section; join the two")
        self._section = word
        self._seen.add(word)
        if argument and word in _SETTINGS:
            self._setting(word, argument)
        return word if word in _SECTIONS else None

    def _setting(self, section: str, words: list[str]) -> None:
        if section == "OBJNAME":
            self._objective = words[0]
        elif self._sense or words[0][:3].upper() not in ("MAX", "MIN"):
            raise _Fault(f": OBJSENSE is followed by {words[0]}; it must be one MAX or MIN")
        else:
            self._sense = words[0][:3].upper()

    def _marker(self, kind: str) -> str:
        if kind not in ("'INTORG'", "'INTEND'"):
            raise _Fault(f": the marker {kind} must be 'INTORG' or 'INTEND'")
        return f" M 'MARKER' {kind}"

    def _row(self, fields: list[str]) -> str:
        if len(fields) != 2 or fields[0].upper() not in ("N", "L", "G", "E"):
            raise _Fault(" must hold a row's type (N, L, G or E) and its name")
        kind, name = fields[0].upper(), fields[1]
        if name in self._rows:
            raise _Fault(f": a second row is named {name}; rename it")
        if kind == "N" and self._objective:
            if name != self._objective:
                raise _Fault(f": OBJNAME makes {self._objective} the objective: move it to the top")
            self._objective = None
        self._rows[name] = disguised(name)
        return f" {kind} {self._rows[name]}"

    def _column(self, fields: list[str]) -> str:
        if len(fields) not in (3, 5):
            raise _Fault(" must hold a column, then one or two rows with values")
        name = fields[0]
        if name not in self._columns:
            self._columns[name] = disguised(name)
        elif name != next(reversed(self._columns)):
            raise _Fault(f": the column {name} comes a second time; keep its lines together")
        return f" {self._columns[name]} {self._pairs(fields[1:])}"

    def _sides(self, fields: list[str]) -> str:
        if not 2 <= len(fields) <= 5 or (len(fields) % 2 == 0 and fields[0] not in self._rows):
            raise _Fault(" must hold a set's name, then one or two rows with values")
        if len(fields) % 2:
            self._check_set(fields.pop(0))
        return f" SET {self._pairs(fields)}"

    def _bound(self, fields: list[str]) -> str | None:
        kind, *rest = fields[0].upper(), *fields[1:]
        valued = kind in _BOUNDS_WITH_VALUE
        if not (valued or kind in _BOUNDS_WITHOUT) or not valued < len(rest) <= 3:
            raise _Fault(" must hold a bound's type, a set's name, a column and a value")
        bare = len(rest) == 2 and rest[0] in self._columns and rest[1] not in self._columns
        if len(rest) == 3 or (len(rest) == 2 and not (valued or bare)):
            self._check_set(rest.pop(0))
        name, values = rest[0], list(map(_number, rest[1:]))
        if name not in self._columns and len(self._columns) >= stated_variables(self._text):
            raise _Fault(f": the column {name} is not defined in COLUMNS; check its spelling")
        self._columns.setdefault(name, disguised(name))
        if kind == "BV" and name in self._fixed:  # As Gurobi writes a fixed binary variable.
            return None
        if kind == "FX" and float(values[0]) in (0, 1):
            self._fixed.add(name)
        return " ".join(["", kind, "SET", self._columns[name], *values])

    def _pairs(self, fields: list[str]) -> str:
        for name in fields[::2]:
            if name not in self._rows:
                raise _Fault(f": the row {name} is not defined in ROWS; check its spelling")
        pairs = zip(fields[::2], fields[1::2], strict=True)
        return " ".join([f"{self._rows[name]} {_number(value)}" for name, value in pairs])

    def _check_set(self, name: str) -> None:
        if (first := self._set_names.setdefault(self._section, name)) != name:
            raise _Fault(
                f": {self._section} holds the sets {first} and {name}, and solvers disagree on "
                "which counts; keep one, or give both one name"
            )


def _number(text: str) -> str:
    if not _NUMBER.fullmatch(text):
        raise _Fault(f": {text[:40]!r} must be a number such as -1.5E3")
    return text.lower().replace("d", "e")
