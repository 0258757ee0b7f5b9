"""Reads 0-1 models in the MPS and LP formats, with HiGHS.

HiGHS is lenient: it skips what it does not understand, at most with a warning. What is left is
another model with another optimum, so here anything skipped is a refusal.
"""

import hashlib
import math
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import highspy
import numpy as np

from amortilp.arrays import Floats, offsets_of
from amortilp.errors import InputError
from amortilp.model.domains import Domains, with_domains
from amortilp.model.mps_lp import mps_checks
from amortilp.model.rows import Rows
from amortilp.model.structure import Structure

# By default HiGHS drops coefficients up to 1e-9 and takes numbers from 1e20 as infinite.
SMALLEST_COEFFICIENT = 1e-12
_OPTIONS = {
    "log_to_console": False,
    "small_matrix_value": SMALLEST_COEFFICIENT,
    "large_matrix_value": math.inf,
    "infinite_cost": math.inf,
    "infinite_bound": math.inf,
}
_HARMLESS = re.compile("coefficients are summed|with spaces|inconsistent bounds")
_TINY = re.compile(r"matrix.*\|value")
_STRUCTURES_KEPT = 256


@dataclass(frozen=True)
class Model:
    """One instance. The objective is `scores · y + constant`, in the structure's sense."""

    structure: Structure
    scores: Floats
    constant: float


class ModelReader:
    """Models with the same constraints and names get the same `Structure` object."""

    def __init__(self) -> None:
        self._structures: dict[bytes, Structure] = {}

    def read(self, text: str, suffix: str) -> Model:
        """The model in a file's text. `suffix` is `.mps` or `.lp`."""
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # As in a model copied from a web page.
        lp, sense = _parse_mps(text) if suffix == ".mps" else (_parse(text, suffix)[0], None)
        sense = sense or ("max" if lp.sense_ == highspy.ObjSense.kMaximize else "min")
        domains, scores = _domains(lp), np.array(lp.col_cost_, np.float64)
        if not np.isfinite(scores).all() or not math.isfinite(lp.offset_):
            raise InputError("the objective has an infinite coefficient: fix the variable instead")
        structure = self._structure(with_domains(_rows(lp), domains), domains, sense)
        return Model(structure, scores, lp.offset_)

    def _structure(self, rows: Rows, domains: Domains, sense: str) -> Structure:
        heading = repr((domains.names, sense, rows.n_rows)).encode()
        key = hashlib.sha256(b"".join([heading, *(array.tobytes() for array in rows)])).digest()
        if key not in self._structures:
            if len(self._structures) == _STRUCTURES_KEPT:
                del self._structures[next(iter(self._structures))]
            self._structures[key] = Structure.from_csr(
                len(domains.names), *rows, names=domains.names, sense=sense
            )
        return self._structures[key]


def _parse_mps(text: str) -> tuple[Any, str | None]:
    """HiGHS's linear program, and the sense if the file declares one."""
    text = mps_checks.hide_keywords(text)
    sense = mps_checks.declared_sense(text)
    lp, warnings = _parse(text, ".mps")
    if any("with spaces" in warning for warning in warnings):
        mps_checks.check_fixed_numbers(text)
    else:
        mps_checks.check_columns(text)
    return lp, sense


def _parse(text: str, suffix: str) -> tuple[Any, list[str]]:
    """HiGHS's linear program, and its harmless warnings."""
    highs, log = highspy.Highs(), []
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with tempfile.TemporaryDirectory(prefix="amortilp-") as folder:
        path = Path(folder, f"model{suffix}")
        path.write_bytes(text.encode())
        status = highs.readModel(str(path))
    errors = [_tidy(line, path) for line in log if line.startswith("ERROR")]
    if errors or status == highspy.HighsStatus.kError:
        form = "MPS" if suffix == ".mps" else "CPLEX's LP format"
        raise InputError(f"HiGHS cannot read it as {form}: {errors[0] if errors else status.name}")
    warnings = [_tidy(line, path) for line in log if line.startswith("WARNING")]
    _refuse_changes(warnings)
    if highs.getHessianNumNz():
        raise InputError("the objective is quadratic: give each product a 0-1 variable of its own")
    if not highs.getNumCol():
        raise InputError("it holds no variables")
    return highs.getLp(), warnings


def _refuse_changes(warnings: list[str]) -> None:
    for warning in warnings:
        if _TINY.search(warning):
            raise InputError(
                f"a constraint has a coefficient of at most {SMALLEST_COEFFICIENT:g} in size, "
                "which HiGHS would drop: scale that row up, or write the coefficient as 0"
            )
        if not _HARMLESS.search(warning):
            raise InputError(f"HiGHS would not read it as written, so correct this: {warning}")


def _tidy(message: str, path: Path) -> str:
    """A message of HiGHS on one line, without its drawing of the place or our temporary name."""
    lines = mps_checks.show_keywords(message).partition(":")[2].strip().splitlines()
    place = re.search(rf"{re.escape(str(path))}:(\d+)", message)
    hints = [line.partition("= help:")[2].strip() for line in lines if "= help:" in line]
    said = "; ".join([lines[0].replace(str(path), "the file"), *hints])
    return f"line {place[1]}: {said}" if place else said


def _domains(lp: Any) -> Domains:
    names, kinds = list(map(mps_checks.show_keywords, lp.col_names_)), highspy.HighsVarType
    types = list(lp.integrality_) or [kinds.kContinuous] * len(names)
    for name, kind in zip(names, types, strict=True):
        if kind not in (kinds.kContinuous, kinds.kInteger):
            raise InputError(f"the variable {name} is semi-continuous: declare it binary")
    integer = np.array([kind == kinds.kInteger for kind in types])
    return Domains(names, np.array(lp.col_lower_), np.array(lp.col_upper_), integer)


def _rows(lp: Any) -> Rows:
    matrix = lp.a_matrix_
    starts, values = np.array(matrix.start_, np.int64), np.array(matrix.value_, np.float64)
    outer = np.arange(len(starts) - 1).repeat(np.diff(starts))
    inner = np.array(matrix.index_, np.int64)
    by_column = matrix.format_ == highspy.MatrixFormat.kColwise
    row, column = (inner, outer) if by_column else (outer, inner)
    order = row.argsort(kind="stable")
    indptr = offsets_of(np.bincount(row, minlength=lp.num_row_))
    return Rows(
        indptr, column[order], values[order], np.array(lp.row_lower_), np.array(lp.row_upper_)
    )
