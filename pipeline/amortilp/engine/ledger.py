"""What each step has cost and answered, from which `auto` orders and skips the steps."""

from collections.abc import Collection
from dataclasses import dataclass

EXPLORATION = 0.03
"""The share of time that a step may waste, which lets it show that it has begun to pay."""

_ENOUGH = 8
"""A class goes by all classes until a step has seen this many of its own instances."""

_MOSTLY_LOADING = 3e-3
"""A step's first use that takes longer was paying for imports and compiling, which never recur."""

_HARDER = 4
"""Until a step has led, the instances that it got are taken to be this much harder than most."""

_MEMORY = 512
"""An account is halved when it has seen this many instances, so that prices follow the scores."""


@dataclass(slots=True)
class _Account:
    seconds: float = 0.0
    tried: float = 0.0
    answered: float = 0.0

    def add(self, seconds: float, tried: int, answered: int) -> None:
        keep = 0.5 if self.tried > _MEMORY else 1.0
        self.seconds = keep * self.seconds + seconds
        self.tried = keep * self.tried + tried
        self.answered = keep * self.answered + answered


class Ledger:
    """One class's accounts. Each sum also goes to `overall`, in seconds for a unit of `size`.

    A step that leads sees every instance, and one that follows sees only the hard ones, so each
    step has an account for either place.

    Attributes:
        seconds, answered: What the class's instances have cost in all steps, and their number.
    """

    def __init__(self, overall: "Ledger | None" = None, size: int = 1) -> None:
        self.seconds = 0.0
        self.answered = 0
        self._overall = overall or self
        self._size = size
        self._accounts: dict[tuple[str, bool], _Account] = {}
        self._warm: set[str] = set()
        self._margin_seconds = 0.0
        self._margin_hits = 0

    @property
    def seconds_each(self) -> float | None:
        """What an instance has cost on average, here or else in other classes of this size."""
        if self.answered:
            return self.seconds / self.answered
        overall = self._overall
        return overall.seconds / overall.answered * self._size if overall.answered else None

    def record(self, step: str, seconds: float, tried: int, answered: int, led: bool) -> None:
        overall = self._overall
        self.answered += answered
        overall.answered += answered
        if step not in overall._warm:
            overall._warm.add(step)
            if seconds > _MOSTLY_LOADING:
                return
        for ledger, cost in (self, seconds), (overall, seconds / self._size):
            ledger.seconds += cost
            account = ledger._accounts.get((step, led))
            if account is None:
                account = ledger._accounts[step, led] = _Account()
            account.add(cost, tried, answered)

    @property
    def is_new(self) -> bool:
        """Whether it has seen so little that its prices are all those of the other classes."""
        return self.answered < _ENOUGH

    def price(self, step: str) -> float | None:
        """The seconds that `step` takes for each answer, failures included. None if untried."""
        for key in (step, True), (step, False):
            account, size = self._accounts.get(key), 1
            if account is None or account.tried < _ENOUGH:
                account, size = self._overall._accounts.get(key), self._size
            if account is not None:
                price = size * account.seconds / (account.answered + 0.25)
                return price if key[1] else price / _HARDER
        return None

    def price_without(self, steps: Collection[str]) -> tuple[float, float]:
        """The seconds that all the other steps take for an answer, and from how many answers."""
        for ledger, size, enough in (self, 1, _ENOUGH), (self._overall, self._size, 1):
            others = [each for (step, _), each in ledger._accounts.items() if step not in steps]
            if (answered := sum(each.answered for each in others)) >= enough:
                return size * sum(each.seconds for each in others) / answered, answered
        return 0.0, 0

    def charge_margins(self, seconds: float) -> None:
        self._margin_seconds += seconds

    def credit_margins(self, hits: int) -> None:
        self._margin_hits += hits

    @property
    def share_from_entries(self) -> float:
        return self._margin_hits / max(self.answered, 1)

    def margins_pay(self) -> bool:
        """Whether the class's entries have saved about what their margins cost."""
        saved = self._margin_hits * self.seconds / max(self.answered - self._margin_hits, 1)
        return self._margin_seconds <= saved + EXPLORATION * self.seconds
