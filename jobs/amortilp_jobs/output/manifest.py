"""`_manifest.json`: what an output is made from, and which parts make it whole."""

from dataclasses import asdict, dataclass
from typing import Any

from amortilp.corpus.formats import read_json, write_json
from amortilp.errors import InputError
from amortilp.files.location import Location

MANIFEST = "_manifest.json"


@dataclass(frozen=True)
class Expected:
    """A part, the piece of input that it answers, and the identity that its receipt must have."""

    part: str
    input: str
    identity: str
    size: int


@dataclass(frozen=True)
class Manifest:
    """`options` are the solver and the options that affect answers; `settings` are the job's."""

    kind: str
    input: str
    unit: str
    options: dict[str, Any]
    settings: dict[str, Any]
    parts: list[Expected]

    @property
    def subject(self) -> str:
        """What the output answers: the input, with the task if the job has one."""
        task = self.settings.get("task")
        return f"{self.input} (--task {task})" if task else self.input

    def write(self, out: Location) -> None:
        write_json(out / MANIFEST, asdict(self))

    @classmethod
    def find(cls, out: Location) -> "Manifest | None":
        data = read_json(out / MANIFEST)
        if data is None:
            return None
        try:
            parts = [Expected(**part) for part in data["parts"]]
            head = (data[name] for name in ("kind", "input", "unit", "options", "settings"))
            return cls(*head, parts=parts)  # type: ignore[misc]
        except (KeyError, TypeError):
            return None

    @classmethod
    def read(cls, out: Location) -> "Manifest":
        manifest = cls.find(out)
        if manifest is None:
            why = f"it has no readable {MANIFEST}" if out.exists() else "it does not exist"
            raise InputError(f"{out} is not the output folder of a job: {why}")
        return manifest
