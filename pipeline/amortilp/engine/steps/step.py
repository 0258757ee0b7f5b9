"""What a step is."""

import math
from abc import ABC, abstractmethod
from enum import IntEnum
from typing import ClassVar

import numpy as np

from amortilp.arrays import Flags, Floats, Ints
from amortilp.engine.prover import Prover
from amortilp.engine.worksheet import Worksheet


class Stage(IntEnum):
    """When a step runs. Within a stage, `auto` puts the cheapest optional step first."""

    AT_HAND = 0
    """Before the shared cache is asked, on many instances at once."""
    CACHED = 1
    """Once the class's entries have been fetched."""
    SEARCH = 2
    """After that, still on many instances at once."""
    DEAR = 3
    """On one instance at a time, so that each can use the entries that the last one left."""


class Step(ABC):
    """One way to answer instances. An engine makes one for each class, when first needed.

    Attributes:
        name: Its key in the report's `by_step`.
        source: What the output's `source` column says of its answers.
        timed_as: Its key in the report's `seconds`, if that is not its name.
        optional: Whether `auto` moves it, or leaves it out, by what it has cost and saved.
        least_seconds: About the least that an instance can cost here. Where the leading step is
            much dearer than that, `auto` now and then lets this one go first, to compare them.
    """

    name: ClassVar[str]
    source: ClassVar[str]
    stage: ClassVar[Stage]
    timed_as: ClassVar[str | None] = None
    optional: ClassVar[bool] = False
    least_seconds: ClassVar[float] = math.inf

    def __init__(self, prover: Prover) -> None:
        self.prover = prover
        self.context = prover.context

    @classmethod
    def suits(cls, prover: Prover) -> bool:
        """Whether it is of any use for this class under these options."""
        return prover.context.options.scheme == "auto"

    @abstractmethod
    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        """Answer what it can of these instances of its class, and return the others."""


class SingleStep(Step):
    """A step that looks at one instance at a time."""

    def answer(self, sheet: Worksheet, instances: Ints) -> Ints:
        left = [i for i in instances.tolist() if not self.answer_one(sheet, i, *sheet.view(i))]
        return np.array(left, np.int64)

    @abstractmethod
    def answer_one(self, sheet: Worksheet, instance: int, scores: Floats, y: Flags) -> bool:
        """Whether it has answered the instance, leaving the solution in `y`."""
