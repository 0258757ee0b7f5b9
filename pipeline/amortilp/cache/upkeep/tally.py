"""Counts that the tasks of a job add up."""

from dataclasses import dataclass, fields
from typing import Self


@dataclass(frozen=True)
class Tally:
    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))
