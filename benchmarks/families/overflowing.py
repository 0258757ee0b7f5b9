"""What trying diagrams costs on the families that get none.

python benchmarks/families/overflowing.py
"""

from statistics import median

import numpy as np
from racing import Family
from table import FAMILIES

from amortilp import Amortizer

_RUNS = 5


def share_lost(family: Family) -> float | None:
    """The diagram step's share of the engine's time, or None if it answers any instance."""
    with Amortizer() as engine:
        engine.solve_batch(*family.make(np.random.default_rng(0), family.count))
        report = engine.report()
    if "diagram" in report["by_source"]:
        return None
    seconds = report["seconds"]
    return (seconds.get("diagram", 0) + seconds.get("compiling_diagrams", 0)) / sum(
        seconds.values()
    )


if __name__ == "__main__":
    print("| Family | Time spent on trying |\n|---|--:|")
    for family in FAMILIES:
        if family.k == 1 and share_lost(family):  # The first run also loads the compiled code.
            shares = [share_lost(family) or 0 for _ in range(_RUNS)]
            print(f"| {family.name} | {median(shares):.1%} |", flush=True)
