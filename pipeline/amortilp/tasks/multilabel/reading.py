"""Finds and reads multi-label data. The format is told from the content, not from the name."""

from collections.abc import Sequence
from contextlib import closing
from os import PathLike
from xml.etree import ElementTree

from amortilp.errors import InputError
from amortilp.files.lines import read_lines, read_text
from amortilp.tasks.multilabel.arff import read_arff
from amortilp.tasks.multilabel.libsvm import read_libsvm
from amortilp.tasks.multilabel.table import Table


def read_table(
    path: str | PathLike[str], labels: int | Sequence[str] | None = None, *, labelled: bool = True
) -> Table:
    """An ARFF or LIBSVM file. The options are those of `read_arff`; LIBSVM has no need of them."""
    name = str(path)
    starts = (text.strip()[:1] for _, text in read_lines(path))
    with closing(starts):
        is_arff = next((start for start in starts if start not in "%#"), "") == "@"
    lines = read_lines(path)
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


def labels_of(option: str) -> int | list[str]:
    """`--labels`: a count, or the XML file in which Mulan lists a data set's labels."""
    if option.lstrip("-").isdecimal():
        return int(option)
    try:
        elements = ElementTree.fromstring(read_text(option)).iterfind(".//{*}label")
    except ElementTree.ParseError as error:
        raise InputError(f"{option} is not Mulan's XML list of labels: {error}") from None
    names = [element.get("name", "") for element in elements]
    if not names:
        raise InputError(f'{option} lists no labels; each is written <label name="..."/>')
    return names
