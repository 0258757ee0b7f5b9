"""Weka's ARFF format, dense or sparse. scipy's reader takes neither sparse rows nor strings."""

import logging
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from amortilp.arrays import offsets_of
from amortilp.errors import InputError
from amortilp.tasks.multilabel.label_list import labels_beside
from amortilp.tasks.multilabel.table import MAX_CELLS, Table, check_size, feature_value

log = logging.getLogger("amortilp")

Lines = Iterator[tuple[int, str]]

_QUOTED = r"""(?<!\\)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_FIELD = re.compile(rf"((?:{_QUOTED}|[^,])*+),")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_MEKA_COUNT = re.compile(r"-C\s+(-?\d{1,9})")
_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]++\{\s*+([-+.\deE]++)\s*+\}\Z")
_TRUTH = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}


@dataclass(frozen=True)
class Attribute:
    """`kind` is numeric, nominal or text. Only a nominal attribute has `values`."""

    name: str
    kind: str
    values: tuple[str, ...] = ()

    @cached_property
    def binary(self) -> bool:
        return len(self.values) == 2 and {_TRUTH.get(v.lower()) for v in self.values} == {0, 1}

    @property
    def columns(self) -> list[str]:
        """The names of the features that it becomes: one for each value, if it has several."""
        if self.kind == "numeric" or self.binary:
            return [self.name]
        return [f"{self.name}={value}" for value in self.values]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value: place for place, value in enumerate(self.values)}

    def cell(self, text: str) -> tuple[int, float]:
        """Which of its columns a value fills, and with what."""
        if self.kind == "numeric":
            return 0, feature_value(text)
        if self.kind == "text":
            return 0, 0.0
        if text not in self._places:
            text = text.removesuffix(".0")  # As a table of floats is written.
        if text not in self._places:
            raise ValueError(f"{text[:40]!r} is not one of {{{','.join(self.values[:10])}}}")
        return (0, float(_TRUTH[text.lower()])) if self.binary else (self._places[text], 1.0)


def read_arff(
    path: str, lines: Iterable[tuple[int, str]], labels: int | Sequence[str] | None, labelled: bool
) -> Table:
    """`labels` names the label attributes, or counts them from the end; None finds them out.

    In a file that is not `labelled`, the named attributes may be absent and their values `?`.
    """
    content = _without_comments(lines)
    relation, attributes = _read_header(path, content)
    if not labelled and isinstance(labels, Sequence):
        labels = [attribute.name for attribute in attributes if attribute.name in labels]
    is_label = _find_labels(path, relation, attributes, labels)
    matrix = _read_rows(path, content, attributes, is_label, labelled)
    names = np.array([name for attribute in attributes for name in attribute.columns], object)
    label_columns = np.repeat(is_label, [len(attribute.columns) for attribute in attributes])
    check_size(path, matrix.shape[0], len(names) - sum(is_label), sum(is_label))
    given = (matrix[:, label_columns] == 1).toarray()
    if ignored := [attribute.name for attribute in attributes if attribute.kind == "text"]:
        log.warning("%s: string and date attributes are not used: %s", path, ", ".join(ignored))
    return Table(
        matrix[:, ~label_columns],
        given,
        tuple(names[~label_columns]),
        tuple(names[label_columns]),
        declared=True,
    )


def _without_comments(lines: Iterable[tuple[int, str]]) -> Lines:
    for number, line in lines:
        before = _BEFORE_COMMENT.match(line) if "%" in line else None
        if text := (before[0] if before else line).strip().strip("\x1a"):
            yield number, text


def _read_header(path: str, lines: Lines) -> tuple[str, list[Attribute]]:
    relation, attributes = "", []
    for number, text in lines:
        keyword = text.split()[0].lower()
        if keyword == "@data":
            break
        if keyword == "@relation":
            relation = text
        elif attribute := _attribute(text):
            attributes.append(attribute)
        else:
            raise InputError(
                f"{path}, line {number}: expected @data, or @attribute with a name and a type "
                f"(numeric, string, date or {{values}}), not {text[:60]!r}"
            )
    else:
        raise InputError(f"{path} has no @data line; is the file complete?")
    for name, count in Counter(attribute.name for attribute in attributes).items():
        if count > 1:
            raise InputError(f"{path} has {count} attributes named {name!r}; rename all but one")
    return relation, attributes


def _attribute(text: str) -> Attribute | None:
    if not (match := _ATTRIBUTE.fullmatch(text)):
        return None
    name, kind = _unquote(match[1]), match[2]
    if kind.startswith("{") and kind.endswith("}"):
        return Attribute(name, "nominal", tuple(map(_unquote, _fields(kind[1:-1]))))
    if kind.lower().startswith(("numeric", "real", "integer")):
        return Attribute(name, "numeric")
    return Attribute(name, "text") if kind.lower().startswith(("string", "date")) else None


def _find_labels(
    path: str, relation: str, attributes: list[Attribute], labels: int | Sequence[str] | None
) -> list[bool]:
    names = [attribute.name for attribute in attributes]
    if labels is None and (meka := _MEKA_COUNT.search(relation)):
        labels = names[: int(meka[1])] if int(meka[1]) > 0 else -int(meka[1])
    if labels is None and (labels := labels_beside(path, names)) is None:
        labels = [attribute.name for attribute in attributes if attribute.binary]
        if not 0 < len(labels) < len(names) or labels != names[-len(labels) :]:
            raise InputError(
                f"cannot tell which attributes of {path} are labels; give --labels N for the "
                "last N, or --labels FILE.xml with Mulan's list of them"
            )
        log.warning(
            "%s: the last %d attributes, from %s, are taken for labels; if not, give --labels",
            *(path, len(labels), labels[0]),
        )
    if isinstance(labels, int):
        if not 0 < labels < len(names):
            raise InputError(f"{path} has {len(names)} attributes, so {labels} cannot be labels")
        labels = names[-labels:]
    wanted = set(labels)
    usable = {a.name for a in attributes if a.binary or a.kind == "numeric"}
    if unusable := sorted(wanted - usable):
        raise InputError(f"{path} has no attribute {unusable[0]!r} of type {{0,1}} to be a label")
    return [name in wanted for name in names]


def _read_rows(
    path: str, lines: Lines, attributes: list[Attribute], is_label: list[bool], labelled: bool
) -> csr_array:
    starts = offsets_of([len(attribute.columns) for attribute in attributes]).tolist()
    # A sparse row leaves out a nominal attribute's first value, which need not stand for 0.
    implied = {
        i: a.values[0] for i, a in enumerate(attributes) if a.values and a.cell(a.values[0])[1]
    }
    lengths, columns, values, n_missing = array("q"), array("q"), array("d"), 0
    rows = list(lines)
    if len(rows) * len(implied) > MAX_CELLS:
        raise InputError(f"{path} has over {MAX_CELLS:,} nominal values; keep fewer rows")
    for number, text in rows:
        before, where = len(values), f"{path}, line {number}"
        text = _without_weight(where, text, labelled) if text.endswith("}") else text
        for index, field in _row(where, text, len(attributes), implied):
            if field == "?" and not (labelled and is_label[index]):
                n_missing += not is_label[index]
                continue
            try:
                column, value = attributes[index].cell(_unquote(field))
                if is_label[index] and value not in (0, 1):
                    raise ValueError(f"a label must be 0 or 1, not {field}")
            except ValueError as error:
                raise InputError(f"{where}, {attributes[index].name}: {error}") from None
            if value:
                columns.append(starts[index] + column)
                values.append(value)
        lengths.append(len(values) - before)
    if n_missing:
        log.warning("%s: missing values, read as 0: %d", path, n_missing)
    parts = np.asarray(values), np.asarray(columns), offsets_of(lengths)
    return csr_array(parts, (len(lengths), starts[-1]))


def _without_weight(where: str, text: str, labelled: bool) -> str:
    weight = _WEIGHT.search(text)
    if weight and labelled and not re.fullmatch(r"1(\.0*)?", weight[1]):
        raise InputError(
            f"{where}: the row has the weight {{{weight[1]}}}, and row weights are not supported; "
            "remove the weights, and repeat a row to make it count more"
        )
    return text[: weight.start()] if weight else text


def _row(
    where: str, text: str, n_attributes: int, implied: dict[int, str]
) -> Iterable[tuple[int, str]]:
    """The number of each attribute that the row gives, and its value."""
    if not text.startswith("{"):
        fields = _fields(text)
        if len(fields) == 1:  # Weka also takes tabs and spaces.
            fields = re.findall(rf"{_QUOTED}|\S+", text)
        if len(fields) != n_attributes:
            raise InputError(
                f"{where}: {len(fields)} values for {n_attributes} attributes; "
                "give each a value, with commas between"
            )
        return enumerate(fields)
    if not text.endswith("}"):
        raise InputError(f"{where}: cannot read a sparse row that does not end with }}")
    given: dict[int, str] = {}
    for field in filter(None, _fields(text[1:-1])):
        index, *value = field.split(maxsplit=1)
        known = index.isdecimal() and len(index) < 19 and int(index) < n_attributes
        if not (known and value) or int(index) in given:
            raise InputError(
                f"{where}: cannot read {field[:40]!r}; a sparse row is like {{0 1.5, 7 1}}, "
                f"with each attribute from 0 to {n_attributes - 1} at most once"
            )
        given[int(index)] = value[0]
    return (implied | given).items()


def _fields(text: str) -> list[str]:
    """The values between commas. A comma at the end, which Weka allows, adds none."""
    text = text.removesuffix(",")
    fields = _FIELD.findall(text + ",") if "'" in text or '"' in text else text.split(",")
    return [field.strip() for field in fields]


def _unquote(text: str) -> str:
    if len(text) > 1 and text[0] in "'\"" and text[-1] == text[0]:
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    return text
