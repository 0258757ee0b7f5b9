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


def _check_objective_row(body: str) -> None:
    """HiGHS takes the first free row as the objective, whatever OBJNAME says."""
    named, first = _OBJECTIVE_NAME.search(body), _FREE_ROW.search(body)
    if named and first and named[1] != first[1]:
        raise InputError(f"OBJNAME makes {named[1]} the objective: move it to the top of ROWS")
