"""Open a text task's model, shipped or the user's own, and any scorer that goes with it."""

import hashlib
from pathlib import Path

from amortilp.tasks.scoring import Scorer
from amortilp.tasks.store import ARRAYS, METADATA, Folder, read_model
from amortilp.tasks.table import code_for
from amortilp.tasks.task import TextTask
from amortilp.tasks.user_code import UserCode

SHIPPED = Path(__file__).with_name("models")


def load_task(
    name: str, model: Folder | None = None, scorer: Scorer | str | None = None
) -> TextTask:
    """The task with the model in this folder, or with the shipped one.

    A scorer is a function, or its address: `package.module:function` or `file.py:function`.
    """
    function = UserCode(scorer).load() if isinstance(scorer, str) else scorer
    return code_for("annotating", name).load(_folder(name, model), function)


def model_digest(name: str, model: Folder | None = None, scorer: UserCode | None = None) -> str:
    """A text that changes with the model's content, or with the scorer's name or fingerprint."""
    folder = _folder(name, model)
    read_model(folder, name)  # Refuses what is not a model.
    stored = (folder / METADATA).read_bytes() + (folder / ARRAYS).read_bytes()
    if scorer is not None:
        stored = scorer.name.encode() + stored + scorer.fingerprint()
    return hashlib.sha256(stored).hexdigest()


def _folder(name: str, model: Folder | None) -> Path:
    code_for("annotating", name)
    return SHIPPED / name if model is None else Path(model)
