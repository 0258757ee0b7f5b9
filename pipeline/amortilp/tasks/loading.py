"""Open a text task's model, shipped or the user's own, and any scorer that goes with it."""

import hashlib
import importlib.util
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from amortilp.errors import InputError
from amortilp.tasks.scoring import Scorer
from amortilp.tasks.store import ARRAYS, METADATA, Folder, read_model
from amortilp.tasks.table import code_for
from amortilp.tasks.task import TextTask

SHIPPED = Path(__file__).with_name("models")


def load_task(
    name: str, model: Folder | None = None, scorer: Scorer | str | None = None
) -> TextTask:
    """The task with the model in this folder, or with the shipped one.

    A scorer is a function, or its address: `package.module:function` or `file.py:function`.
    """
    function = _import_scorer(scorer) if isinstance(scorer, str) else scorer
    return code_for("annotating", name).load(_folder(name, model), function)


def model_digest(name: str, model: Folder | None = None, scorer: str | None = None) -> str:
    """A text that changes with the model's content, or with the scorer's name or source file."""
    folder = _folder(name, model)
    read_model(folder, name)  # Refuses what is not a model.
    files = [folder / METADATA, folder / ARRAYS]
    digest = hashlib.sha256()
    if scorer is not None:
        source, function = _split_address(scorer)
        digest.update(function.encode())
        files += [Path(file) for file in [getattr(_import(source), "__file__", None)] if file]
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _folder(name: str, model: Folder | None) -> Path:
    code_for("annotating", name)
    return SHIPPED / name if model is None else Path(model)


def _split_address(address: str) -> tuple[str, str]:
    source, _, function = address.rpartition(":")
    if not source or not function.isidentifier():
        raise InputError(
            f"cannot read the scorer {address!r}: write file.py:function or module:function"
        )
    return source, function


def _import_scorer(address: str) -> Scorer:
    source, name = _split_address(address)
    function = getattr(_import(source), name, None)
    if not callable(function):
        raise InputError(f"{source} has no function named {name!r} to use as the scorer")
    return function


def _import(source: str) -> ModuleType:
    try:
        if source.endswith(".py"):
            return _import_file(Path(source).resolve())
        return import_module(source)
    except Exception as error:  # The user's module can raise anything.
        raise InputError(f"cannot import the scorer from {source}: {error!r}") from error


@cache
def _import_file(path: Path) -> ModuleType:
    """Run a file once a process, as Python would a script: its neighbours can be imported."""
    name = f"_amortilp_scorer_{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
