"""The few things in an MPS file that HiGHS misreads without a warning."""

import re

from amortilp.errors import InputError

_FLAGS = re.MULTILINE | re.IGNORECASE
_COMMENT = re.compile(r"^\*.*\n", re.MULTILINE)
_SENSE = re.compile(r"^[ \t]*OBJSENSE?\s+(\S+)", _FLAGS)
_PULP_MAXIMIZE = re.compile(r"^\*SENSE:Maximize", _FLAGS)
_OBJECTIVE_NAME = re.compile(r"^OBJNAME\s+(\S+)", _FLAGS)
_FREE_ROW = re.compile(r"^\s*N\s+(\S+)", _FLAGS)
_COLUMNS = re.compile(r"^COLUMNS[ \t]*\n(.*?)^(?:RHS|RANGES|BOUNDS|ENDATA)\s*$", _FLAGS | re.DOTALL)
_ROWS = re.compile(r"^\s*ROWS\s*$", _FLAGS)
_HEADING = r"OBJSENSE(?:[ \t]+M(?:AX|IN)\w*)?[ \t]*$|(?:QSECTION|QCMATRIX)[ \t]+\S+[ \t]*$"
_KEYWORD = re.compile(
    rf"(?!^(?:{_HEADING}))(?<!\S)(?=(?:NAME|OBJSENSE|QSECTION|QCMATRIX|CSECTION)(?!\S))\w", _FLAGS
)
_INITIALS, _STAND_INS = "NnOoQqCc", "\x10\x11\x12\x13\x14\x15\x16\x17"
_SHOWN = str.maketrans(_STAND_INS, _INITIALS)
_WITH_VALUES = ("COLUMNS", "RHS", "RANGES", "BOUNDS")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)


def hide_keywords(text: str) -> str:
    """Disguise names such as `name`, at which HiGHS would end the section. Columns stay aligned."""
    rows = _ROWS.search(text)
    start = rows.end() if rows else len(text)
    hidden = _KEYWORD.sub(lambda initial: _STAND_INS[_INITIALS.index(initial[0])], text[start:])
    return text[:start] + hidden


def show_keywords(text: str) -> str:
    return text.translate(_SHOWN)


def declared_sense(text: str) -> str | None:
    """`max` or `min`, if declared. HiGHS itself minimises under `OBJSENSE MAXIMIZE` on one line."""
    body = _COMMENT.sub("", text)
    _check_objective_row(body)
    if declared := _SENSE.search(body):
        sense = declared[1][:3].lower()
        if sense not in ("max", "min"):
            raise InputError(f"OBJSENSE is followed by {declared[1]}: it must be MAX or MIN")
        return sense
    if _PULP_MAXIMIZE.search(text):
        raise InputError(
            "only the comment *SENSE:Maximize gives its sense, and under that comment PuLP 4 "
            "negates the objective while PuLP 3 does not. Write the file with "
            "writeMPS(path, with_objsense=True) or writeLP(path), or replace the comment with "
            "the line OBJSENSE MAX (PuLP 3) or OBJSENSE MIN (PuLP 4)"
        )
    return None


def check_columns(text: str) -> None:
    """Refuse a free-format line that names a row and gives it no value. HiGHS would assume 0."""
    section = _COLUMNS.search(text)
    if section is None:
        return
    first = text.count("\n", 0, section.start(1)) + 1
    for number, line in enumerate(section[1].split("\n"), first):
        fields = line.partition(" $")[0].split()
        if len(fields) > 3 and len(fields) != 5 and not line.startswith("*"):
            raise InputError(f"line {number} must hold a column, then one or two rows with values")


def check_fixed_numbers(text: str) -> None:
    """Refuse a fixed-format value that is no plain number. HiGHS would read what it could of it."""
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        if line[:1].isalpha():
            section = line.split()[0].upper()
        if section not in _WITH_VALUES or not line.startswith(" ") or "'MARKER'" in line:
            continue
        for pair in line[14:39], line[39:]:
            name, gap, value = pair[:8].strip(), pair[8:10].strip(), pair[10:].strip()
            has_value = value or (name and section != "BOUNDS")
            if gap or (has_value and not _NUMBER.fullmatch(value)):
                raise InputError(
                    f"line {number}: {gap + value!r} must be a number such as -1.5E3, "
                    "in the columns 25 to 36 or 50 to 61 of fixed MPS"
                )


def _check_objective_row(body: str) -> None:
    """HiGHS takes the first free row as the objective, whatever OBJNAME says."""
    named, first = _OBJECTIVE_NAME.search(body), _FREE_ROW.search(body)
    if named and first and named[1] != first[1]:
        raise InputError(f"OBJNAME makes {named[1]} the objective: move it to the top of ROWS")
