"""What each optional step has cost and saved, so that `auto` can back off from the wasteful."""

from collections import defaultdict
from dataclasses import dataclass

_EXPLORATION = 0.03
"""The share of solver time that a step may waste, which lets it show that it has begun to pay."""


@dataclass
class _Account:
    seconds: float = 0.0
    solves_saved: int = 0


class Ledger:
    """One class's accounts. Each entry is also made in `overall`, the ledger of all classes."""

    def __init__(self, overall: "Ledger | None" = None) -> None:
        self._overall = overall
        self._accounts: defaultdict[str, _Account] = defaultdict(_Account)
        self._warm: set[str] = set()
        self._solves = 0
        self._solver_seconds = 0.0

    def record(self, step: str, seconds: float, solves_saved: int = 0) -> None:
        overall = self._overall or self
        if seconds and step not in overall._warm:
            overall._warm.add(step)
            seconds = 0.0  # A step's first use pays for imports and compilation, which never recur.
        for ledger in {self, overall}:
            ledger._accounts[step].seconds += seconds
            ledger._accounts[step].solves_saved += solves_saved

    def record_solve(self, seconds: float) -> None:
        for ledger in {self, self._overall or self}:
            ledger._solves += 1
            ledger._solver_seconds += seconds

    def pays(self, step: str) -> bool:
        """Whether `step` has saved about what it cost. A class with no solves yet goes by all."""
        if self._solves == 0:
            return self._overall is None or self._overall.pays(step)
        account = self._accounts[step]
        saved = account.solves_saved / self._solves + _EXPLORATION
        return account.seconds <= saved * self._solver_seconds
