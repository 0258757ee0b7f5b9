"""Data that labels its columns, such as a data frame, matched to variables by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amortilp.arrays import Ints
from amortilp.errors import InputError


def labels_of(data: Any) -> list[Any] | None:
    """The labels of a table's columns or of a row's values, if it has any."""
    for attribute in ("column_names", "columns", "_fields"):  # Arrow; pandas, Polars; named tuples.
        if hasattr(type(data), attribute):
            return list(getattr(data, attribute))
    if hasattr(type(data), "get_index"):  # xarray.
        return list(data.get_index(data.dims[-1])) if data.dims else None
    return list(data.index) if hasattr(type(data), "iloc") else None  # A pandas Series.


def order_by_name(
    labels: Sequence[Any] | None, names: Sequence[str] | None, what: str
) -> Ints | None:
    """Where each name stands among the labels, or None if the data is to be read by position.

    Raises:
        InputError: Only some labels are names, and one of those is out of its position.
    """
    if labels is None or names is None:
        return None
    place = {name: position for position, name in enumerate(names)}
    misplaced = [(at, label) for at, label in enumerate(labels) if place.get(label, at) != at]
    if not misplaced:
        return None
    if len(labels) == len(names) and set(labels) == set(names):
        return np.argsort([place[label] for label in labels])
    at, label = misplaced[0]
    raise InputError(
        f"{what}: {label!r} is at position {at} but belongs at {place[label]}, and the labels "
        f"cannot be matched by name, because {_mismatch(labels, names)}. Give exactly one label "
        "for each name, or a plain array to go by position"
    )


def by_name(data: Any, names: Sequence[str] | None, what: str) -> Any:
    """A table or a row in the order of `names`. What needs no reordering comes back as it is."""
    order = order_by_name(labels_of(data), names, what)
    return data if order is None else np.asarray(data)[..., order]


def _mismatch(labels: Sequence[Any], names: Sequence[str]) -> str:
    if missing := set(names).difference(labels):
        return f"{min(missing)!r} is missing"
    if unknown := set(labels).difference(names):
        return f"{min(unknown, key=str)!r} is not one of the names"
    return "a label is used twice"
