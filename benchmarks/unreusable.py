"""Write two corpora in which no solution can be reused, for `amortilp bench`.

Usage: python benchmarks/unreusable.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from amortilp import CorpusWriter, Structure


def write_knapsacks(folder: Path, rng: np.random.Generator, count: int = 400) -> None:
    """One structure, five knapsack rows over 30 items, and scores drawn afresh each time."""
    weights = rng.integers(1, 100, (5, 30))
    structure = Structure(weights, -np.inf, weights.sum(axis=1) // 2)
    with CorpusWriter(folder, shard=0) as writer:
        writer.add(range(count), structure, rng.random((count, 30)))


def write_spans(folder: Path, rng: np.random.Generator, budget: bool, count: int = 1000) -> None:
    """Choose spans that do not overlap. Each instance has its own spans, and so its own class.

    With a `budget` on their total length, as in extractive summaries, few can be proved.
    """
    structures, tokens = [], np.arange(40)[:, None]
    for _ in range(count):
        starts, lengths = rng.integers(0, 40, 25), rng.integers(1, 8, 25)
        rows = (starts <= tokens) & (tokens < starts + lengths)
        upper = np.ones(40)
        if budget:
            rows, upper = np.vstack([rows, lengths]), np.append(upper, 12)
        structures.append(Structure(rows, -np.inf, upper))
    with CorpusWriter(folder, shard=0) as writer:
        writer.add(range(count), structures, rng.normal(0.5, 1, (count, 25)))


if __name__ == "__main__":
    root, generator = Path(sys.argv[1]), np.random.default_rng(0)
    write_knapsacks(root / "knapsacks", generator)
    write_spans(root / "spans", generator, budget=False)
    write_spans(root / "spans-with-budget", generator, budget=True)
