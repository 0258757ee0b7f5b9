"""LIBSVM's multi-label format: a line is `label,label index:value index:value`."""

import re
from array import array
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from amortilp.arrays import offsets_of
from amortilp.errors import InputError
from amortilp.tasks.multilabel.table import Table, check_size, feature_value

# The extreme classification repository starts its files with three counts.
_COUNTS = re.compile(r"\d+\s+\d+\s+\d+")
_LABELS = re.compile(r"(?:[^\s:,]++(?:\s*+,\s*+[^\s:,]++(?!:))*+,?(?=\s|$))?")
_WHOLE = re.compile(r"([+-]?\d+)(\.0*)?", re.ASCII)
_INDEX = re.compile(r"\d{1,18}", re.ASCII)


def read_libsvm(path: str, lines: Iterable[tuple[int, str]]) -> Table:
    """Features are named by their indices, so it does not matter where those start."""
    place: dict[str, int] = {}
    label_rows, label_places = array("q"), array("q")
    lengths, indices, values = array("q"), array("q"), array("d")
    for number, line in lines:
        text = line.partition("#")[0].strip().strip("\x1a")
        if not text or (not lengths and _COUNTS.fullmatch(text)):
            continue
        try:
            labels, features = _parse(text)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        label_rows.extend([len(lengths)] * len(labels))
        label_places.extend(place.setdefault(name, len(place)) for name in labels)
        lengths.append(len(features))
        indices.extend(features)
        values.extend(features.values())

    if lengths and not indices:
        raise InputError(f"no line of {path} has an index:value pair; give an ARFF or LIBSVM file")
    used, columns = np.unique(np.asarray(indices), return_inverse=True)
    check_size(path, len(lengths), len(used), len(place))
    names = sorted(place, key=lambda name: (len(name), name))
    label_columns = np.argsort([place[name] for name in names])
    flags = np.zeros((len(lengths), len(names)), np.bool_)
    flags[label_rows, label_columns[label_places]] = True
    matrix = csr_array((np.asarray(values), columns, offsets_of(lengths)), (len(flags), len(used)))
    return Table(matrix, flags, tuple(map(str, used)), tuple(names), declared=False)


def _parse(text: str) -> tuple[set[str], dict[int, float]]:
    head = _LABELS.match(text)
    assert head is not None
    features: dict[int, float] = {}
    for token in text[head.end() :].split():
        index, colon, value = token.partition(":")
        if index == "qid":
            continue
        if not (colon and _INDEX.fullmatch(index)):
            raise ValueError(
                f"expected index:value, not {token[:40]!r}; a LIBSVM line is like "
                "'1,3 2:0.5 7:1', and an ARFF file starts with @relation"
            )
        if int(index) in features:
            raise ValueError(f"feature {index} is given twice; keep one")
        features[int(index)] = feature_value(value)
    return {_label(name) for name in head[0].replace(",", " ").split()}, features


def _label(name: str) -> str:
    """`1`, `+1` and `1.0` are one label."""
    whole = _WHOLE.fullmatch(name)
    return str(int(whole[1])) if whole else name
