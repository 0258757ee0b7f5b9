"""Turn a builder's rules into tight rows.

A group is a set of variables of which at most one is 1, so their sum is itself 0 or 1 and can
stand wherever one variable could. The summed row has the same 0-1 solutions as the separate ones
but fewer fractional ones, and the closed-form proof succeeds only where none of those is better.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

from amortilp.arrays import offsets_of
from amortilp.model.structure import Structure


class Row(NamedTuple):
    variables: Sequence[int]
    coefficients: Sequence[float]
    lower: float
    upper: float


class Rules:
    """Rules as they were stated. Implications and exclusions wait until all groups are known."""

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._premises_of: dict[tuple[int, ...], set[int]] = defaultdict(set)
        self._exclusions: set[tuple[int, int]] = set()
        self.groups: list[Sequence[int]] = []

    def add_row(
        self, variables: Sequence[int], coefficients: Sequence[float], lower: float, upper: float
    ) -> None:
        self._rows.append(Row(variables, coefficients, lower, upper))

    def add_count(self, variables: Sequence[int], lower: float, upper: float) -> None:
        if lower > 0 or upper < len(variables):
            self.add_row(variables, [1] * len(variables), lower, upper)
        if upper == 1:
            self.groups.append(variables)

    def add_implication(self, premises: Iterable[int], conclusions: Iterable[int]) -> None:
        self._premises_of[tuple(sorted(conclusions))].update(premises)

    def add_exclusion(self, these: Iterable[int], those: Iterable[int]) -> None:
        self._exclusions.update(product(these, those))

    def rows(self, group_of: Sequence[int]) -> list[Row]:
        return [*self._rows, *self._implication_rows(group_of), *self._exclusion_rows(group_of)]

    def _implication_rows(self, group_of: Sequence[int]) -> Iterator[Row]:
        """`Σ premises ≤ Σ conclusions`, for the premises of each group."""
        for conclusions, premises in self._premises_of.items():
            by_group = defaultdict(list)
            for premise in sorted(premises.difference(conclusions)):
                by_group[group_of[premise]].append(premise)
            for summed in by_group.values():
                coefficients = [1] * len(summed) + [-1] * len(conclusions)
                yield Row([*summed, *conclusions], coefficients, -math.inf, 0)

    def _exclusion_rows(self, group_of: Sequence[int]) -> Iterator[Row]:
        """`Σ these + Σ those ≤ 1`, for labels of two groups that all exclude one another."""
        between: dict[tuple[int, int], dict[int, set[int]]] = defaultdict(dict)
        for pair in sorted(self._exclusions):
            this, that = sorted(pair, key=group_of.__getitem__)
            if this == that:
                yield Row([this], [1], -math.inf, 0)
            elif group_of[this] != group_of[that]:
                between[group_of[this], group_of[that]].setdefault(this, set()).add(that)
        for excluded_by in between.values():
            for those in dict.fromkeys(map(frozenset, excluded_by.values())):
                these = [this for this, excluded in excluded_by.items() if those <= excluded]
                variables = sorted([*these, *those])
                yield Row(variables, [1] * len(variables), -math.inf, 1)


def structure_of(
    n_vars: int, firm: Rules, relaxed: Rules, names: list[str] | None, sense: str
) -> Structure:
    """The firm rows, then the relaxed ones.

    Firm rows lean only on firm groups, so they mean the same once the others are relaxed.
    """
    firm_rows = firm.rows(_group_of(n_vars, firm.groups))
    relaxed_rows = relaxed.rows(_group_of(n_vars, firm.groups + relaxed.groups))
    rows = firm_rows + relaxed_rows
    return Structure.from_csr(
        n_vars,
        offsets_of([len(row.variables) for row in rows]),
        list(chain.from_iterable(row.variables for row in rows)),
        list(chain.from_iterable(row.coefficients for row in rows)),
        [row.lower for row in rows],
        [row.upper for row in rows],
        [False] * len(firm_rows) + [True] * len(relaxed_rows),
        names,
        sense,
    )


def _group_of(n_vars: int, groups: Sequence[Sequence[int]]) -> list[int]:
    """A number for each variable's first group. A variable in none has a number of its own."""
    numbers = list(range(n_vars))
    for number, group in reversed(list(enumerate(groups, n_vars))):
        for variable in group:
            numbers[variable] = number
    return numbers
