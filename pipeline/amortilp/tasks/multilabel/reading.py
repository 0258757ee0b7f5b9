"""Finds and reads multi-label data. The format is told from the content, not from the name."""

from collections.abc import Sequence
from itertools import chain
from os import PathLike

from amortilp.errors import InputError
from amortilp.files.lines import read_lines
from amortilp.tasks.multilabel.arff import read_arff
from amortilp.tasks.multilabel.libsvm import read_libsvm
from amortilp.tasks.multilabel.table import Table


def read_table(
    path: str | PathLike[str], labels: int | Sequence[str] | None = None, *, labelled: bool = True
) -> Table:
    """An ARFF or LIBSVM file. The options are those of `read_arff`; LIBSVM has no need of them."""
    name = str(path)
    lines = read_lines(path)
    first = next((line for line in lines if line[1].strip()[:1] not in "%#"), (0, ""))
    is_arff, lines = first[1].lstrip().startswith("@"), chain([first], lines)
    table = read_arff(name, lines, labels, labelled) if is_arff else read_libsvm(name, lines)
    if not len(table):
        raise InputError(f"{name} has no rows of data")
    return table


def check_features(table: Table, path: str | PathLike[str], trained: Sequence[str]) -> None:
    """Refuse a file whose features are not those that a model is trained on."""
    own = set(table.feature_names)
    lacking = [name for name in trained if name not in own]
    if lacking and (table.declared or len(lacking) == len(trained)):
        raise InputError(
            f"{path} has no feature {lacking[0]!r}; "
            "it needs the format and the features of the training data"
        )
