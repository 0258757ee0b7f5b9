"""Approximate reuse: a cached solution that is nearly optimal, with a bound on the loss."""

import numpy as np

from amortilp.arrays import Flags, Floats
from amortilp.compiled import kernel
from amortilp.proofs.groups import Groups
from amortilp.proofs.margin import END, Entries, best_solution, load_solution, regret
from amortilp.proofs.tolerance import ROUNDING


@kernel
def is_close(scores: Floats, entry_scores: Floats, y: Flags, epsilon: float) -> bool:
    """Whether `(2y − 1)(c − p) ≥ −ε|c|` for every variable that `c` does not mask.

    Then no rival has gained more than `ε Σ|c|` on `y`, which was optimal for `p`.
    """
    for variable in range(len(scores)):
        score = scores[variable]
        if score > -np.inf:
            change = score - entry_scores[variable]
            if not (change if y[variable] else -change) >= -epsilon * abs(score):
                return False
    return True


@kernel
def find_close(groups: Groups, entries: Entries, epsilon: float, scores: Floats, y: Flags) -> float:
    """If an entry is close, leave a solution in `y` and return a bound on its loss; else inf.

    By the margin theorem the entry's own solution loses at most its regret less its margin. The
    highest-scoring cached solution loses no more than that, so it is the one returned.
    """
    best = best_solution(entries, scores)
    if best == END:
        return np.inf
    for turn in range(entries.n_solutions):
        solution = (best + turn) % entries.n_solutions
        if entries.values[solution] == -np.inf:
            continue
        load_solution(entries, solution, y)
        entry = entries.newest[solution]
        while entry != END:
            if is_close(scores, entries.scores[entry], y, epsilon):
                gained = regret(groups, scores, entries.scores[entry], y, np.inf)
                load_solution(entries, best, y)
                return max(gained - entries.margins[entry], 0.0) * (1 + ROUNDING)
            entry = entries.older[entry]
    return np.inf
