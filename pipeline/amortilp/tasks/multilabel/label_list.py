"""The XML file in which Mulan lists the labels of a data set."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from amortilp.errors import InputError
from amortilp.files.lines import read_text

_MAX_CHARACTERS = 5_000_000


def labels_of(option: str) -> int | list[str]:
    """`--labels`: a count, or a list's file."""
    if option.removeprefix("-").isdecimal():
        return int(option)
    return _listed(option)


def _listed(path: str | Path) -> list[str]:
    try:
        root = ElementTree.fromstring(read_text(path, limit=_MAX_CHARACTERS).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not Mulan's XML list of labels: {error}") from None
    names = [element.get("name", "") for element in root.iterfind(".//{*}label")]
    if not names:
        raise InputError(f'{path} lists no labels; each is written <label name="..."/>')
    return names


def labels_beside(path: str, attributes: Collection[str]) -> list[str] | None:
    """From `x.xml` for `x-train.arff`, or else from any list there that names only attributes."""
    data = Path(path)
    files = [file for file in data.parent.glob("*.[xX][mM][lL]") if file.name[0] != "."]
    own = [file for file in files if data.name.lower().startswith(file.stem.lower())]
    if own:
        return _listed(max(own, key=lambda file: len(file.name)))
    fitting = set()
    for file in files:
        with suppress(InputError):
            if set(names := _listed(file)) <= set(attributes):
                fitting.add(frozenset(names))
    if len(fitting) > 1:
        raise InputError(f"several XML files beside {path} list its labels; give one as --labels")
    return list(fitting.pop()) if fitting else None
