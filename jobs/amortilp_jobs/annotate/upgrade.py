"""What an output of release 1 needs: its own columns, and no answers from a later model."""

from typing import NamedTuple

from amortilp.tasks.loading import RELEASE_1, Models
from amortilp_jobs.output.manifest import Manifest

COLUMNS = 2
"""The version of the columns, in a plan's settings. Release 1 stated none."""

_DISPLACED = "displaced_model_of_release_1"
_REFUSAL = (
    "release 1 made this output with the model that it shipped, and there is work left to do. "
    f"Give --model {RELEASE_1} to do it with that model, or --redo to annotate everything again "
    "with the present one"
)


class Continuation(NamedTuple):
    """The models to plan with, the settings to add, and why only finished parts will do, if so."""

    models: Models
    settings: dict[str, object]
    refusal: str | None = None

    @property
    def is_release_1(self) -> bool:
        return "columns" not in self.settings


def continuation(models: Models, earlier: Manifest | None) -> Continuation:
    settings = earlier.settings if earlier else {}
    digest = settings.get(_DISPLACED if "columns" in settings else "model")
    if digest is None:
        return Continuation(models, {"columns": COLUMNS})
    if models.digest() == digest:
        return Continuation(models, {})
    if (old := models.of_release_1()).digest() == digest:
        return Continuation(old, {}, _REFUSAL)
    # Noting the digest lets the earlier command bring release 1's parts back.
    return Continuation(models, {"columns": COLUMNS, _DISPLACED: digest})
