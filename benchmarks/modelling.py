"""What the 10 best and `with_bounds` cost, beside the single best and a new structure.

python benchmarks/modelling.py CORPUS
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import random_array

from amortilp import Structure
from amortilp.cache.shared import open_cache
from amortilp.corpus.reader import read_corpus
from amortilp.engine.batch import OPTIMAL, Batch
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options

SHAPES = (2, 32, 1.0), (60, 200, 0.05), (5000, 2000, 0.002), (20, 2000, 1.0)
"""Rows, variables and the share of coefficients that are not 0."""
BUDGETS = 200


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least of three runs, the first of which compiles."""
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def answer(batches: list[Batch], k: int) -> None:
    with Engine(Options(), open_cache("memory")) as engine:
        for batch in batches:
            assert (engine.answer(replace(batch, k=k)).status == OPTIMAL).all()


def time_budgets(n_rows: int, n_vars: int, density: float) -> tuple[float, float]:
    """Seconds for a structure with another budget and its class key: anew, and by `with_bounds`."""
    matrix = random_array((n_rows, n_vars), density=density, rng=0, format="csr")
    uppers = [np.r_[budget, np.full(n_rows - 1, 3.0)] for budget in range(BUDGETS)]
    first = Structure(matrix, -np.inf, uppers[0])
    anew = cpu_seconds(lambda: [Structure(matrix, -np.inf, each).class_key for each in uppers])
    kept = cpu_seconds(lambda: [first.with_bounds(upper=each).class_key for each in uppers])
    return anew / BUDGETS, kept / BUDGETS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    batches = list(read_corpus(parser.parse_args().corpus))
    count = sum(map(len, batches))
    one, ten = (cpu_seconds(partial(answer, batches, k)) / count for k in (1, 10))
    print(
        f"The best: {one * 1e6:.1f} µs. The 10 best: {ten * 1e6:.1f} µs, {ten / one:.1f} times.\n"
    )
    print("| Rows | Variables | Density | A new `Structure` | `with_bounds` | Share |")
    print("|--:|--:|--:|--:|--:|--:|")
    for shape in SHAPES:
        anew, kept = time_budgets(*shape)
        times = f"{anew * 1e6:,.0f} µs | {kept * 1e6:,.0f} µs | {kept / anew:.2f}"
        print(f"| {shape[0]:,} | {shape[1]:,} | {shape[2]:g} | {times} |")


if __name__ == "__main__":
    main()
