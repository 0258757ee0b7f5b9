"""Look for a wrong answer among many instances of the kinds that mislead solvers.

Usage: python benchmarks/exactness.py [INSTANCES] [SEED]

Each has 21 or 22 variables, and is judged in exact arithmetic. Most are answered under `auto`. One
structure in fifty has a few answered under another scheme, by either solver. Exits 1 on a fault.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from amortilp import Amortizer

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from weighted import KINDS, Weighted


def main(instances: int = 100_000, seed: int = 0) -> int:
    rng, steps, faults = np.random.default_rng(seed), Counter[str](), Counter[str]()
    while steps.total() + faults["unsolved"] < instances:
        kind, scheme = rng.choice(list(KINDS)), "auto"
        if rng.random() < 0.02:
            scheme = rng.choice(["margin", "theorem1", "none"])
        problem = Weighted(rng, kind)
        scores = problem.scores(rng, rng.choice([2, 50]) if scheme == "auto" else 4)
        with Amortizer(scheme=scheme, solver=rng.choice(["cbc", "highs"])) as engine:
            results = engine.solve_batch(problem.structure, scores)
            steps.update(engine.report()["by_step"])
        for row, result in zip(scores, results, strict=True):
            if not problem.is_right(row, result):
                faults["unsolved" if result.status == "unsolved" else "wrong"] += 1
                print(kind, scheme, result, problem.A.tolist(), row.tolist(), sep="\n", flush=True)
    print(f"{steps.total():,} answered: {dict(steps)}")
    print(f"{faults['wrong']} wrong, {faults['unsolved']} unsolved")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
