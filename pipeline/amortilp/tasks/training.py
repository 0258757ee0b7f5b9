"""What `amortilp train` needs of a task. Each task's own `training` module provides it."""

from collections.abc import Callable, Sized
from pathlib import Path
from typing import Any, Protocol

from amortilp.arrays import Floats
from amortilp.engine.engine import Engine
from amortilp.learn.example import Example


class Trained(Protocol):
    def save(self, folder: Path) -> None:
        """Store the model with `write_model`."""


class Training(Protocol):
    """`data` is what `load` gave, and `model` is what `independent` or `examples` made of it."""

    def load(self, path: str, test_path: str | None, **options: str) -> tuple[Sized, Sized]:
        """The training data and the test data. A further parameter, `labels`, takes `--labels`."""

    def independent(self, data: Any, seed: int) -> Trained:
        """A model whose classifiers are trained apart, with no inference."""

    def examples(self, data: Any, seed: int) -> tuple[list[Example], Callable[[Floats], Trained]]:
        """The examples, and the function that makes a model of the weights learned from them."""

    def evaluate(self, model: Any, data: Any, engine: Engine) -> dict[str, float]:
        """Figures from 0 to 100, with `f1` as the headline."""
