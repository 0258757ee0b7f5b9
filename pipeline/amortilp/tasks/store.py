"""A model on disk: a folder with `model.json` and `arrays.npz`. Neither holds a pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from amortilp.errors import InputError, check_format

FORMAT = 1
METADATA, ARRAYS = "model.json", "arrays.npz"

Folder = str | os.PathLike[str]


def write_model(
    folder: Folder, task: str, metadata: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write a model. The metadata goes last, so a folder that has it is complete."""
    path = Path(folder)
    path.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(path / ARRAYS, **arrays)
    text = json.dumps({"format": FORMAT, "task": task, **metadata}, indent=2)
    (path / METADATA).write_text(text + "\n", encoding="utf-8")


def read_model(folder: Folder, task: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The metadata and the arrays of a model for this task."""
    path = Path(folder)
    metadata = _read_metadata(path)
    version, stored_task = metadata.pop("format"), metadata.pop("task", None)
    check_format(f"the model {path}", version, FORMAT)
    if stored_task != task:
        raise InputError(f"{path} is a model for the task {stored_task!r}, not for {task!r}")
    try:
        with (path / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return metadata, dict(arrays)
    except (OSError, EOFError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path / ARRAYS, error) from None


def pack(value: Any) -> Any:
    """A long list or table as JSON in an array of bytes, so that it is stored compressed."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack(array: Any) -> Any:
    return json.loads(array.tobytes())


def damaged(path: Folder, reason: object) -> InputError:
    return InputError(f"{path} is damaged ({reason}); copy the model again or train it anew")


def _read_metadata(folder: Path) -> dict[str, Any]:
    path = folder / METADATA
    if not path.is_file():
        raise InputError(
            f"{folder} is not a model: it has no {METADATA}; give a folder that "
            "`amortilp train` wrote"
        )
    try:
        metadata = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path, error) from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("format"), int):
        raise damaged(path, "it states no format")
    return metadata
