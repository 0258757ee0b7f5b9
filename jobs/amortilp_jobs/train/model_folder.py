"""Puts a trained model in its folder, where it replaces only an earlier model's files."""

import json
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from amortilp.errors import InputError, check_format
from amortilp.files.location import Location
from amortilp.tasks.store import FORMAT, METADATA

REPORT = "_report.json"
REPORT_FORMAT = 1
_STAGING = "_amortilp-staging-"


def local_folder(given: str) -> Path:
    location = Location.of(given)
    if not location.is_local:
        raise InputError(f"a model cannot be written to {location}; give a local folder")
    return Path(location.url)


def check_destination(folder: Path) -> None:
    """Refuse a folder that cannot take a model, before the time is spent on training one."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file; give a folder for the model")
    if folder.exists() and any(not path.name.startswith(_STAGING) for path in folder.iterdir()):
        _check_earlier_model(folder)
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {nearest}: {error.strerror}") from None


def write(folder: Path, save: Callable[[Path], None], report: Mapping[str, Any]) -> None:
    """Write everything aside first, so that a full disk leaves an earlier model whole."""
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as name:
        staging = Path(name)
        save(staging)
        text = json.dumps({"format": REPORT_FORMAT, **report}, indent=2)
        (staging / REPORT).write_text(text + "\n", encoding="utf-8")
        for path in sorted(staging.iterdir(), key=lambda path: path.name == METADATA):
            path.replace(folder / path.name)


def _check_earlier_model(folder: Path) -> None:
    model, report = _json_object(folder / METADATA), _json_object(folder / REPORT)
    is_model = isinstance(model.get("format"), int) and "task" in model
    if not is_model or ((folder / REPORT).exists() and "learner" not in report):
        raise InputError(
            f"{folder} holds files that `amortilp train` did not write; give a new or empty folder"
        )
    check_format(f"the model {folder}", model["format"], FORMAT)


def _json_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
