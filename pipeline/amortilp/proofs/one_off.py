"""Proofs by cases for many small structures in turn, in room that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amortilp.arrays import Flags, Floats, Ints, offsets_of
from amortilp.compiled import inner
from amortilp.model.activity import NO_ROW, sums_exactly
from amortilp.model.canonical import EquivalenceClass
from amortilp.model.rows import Rows
from amortilp.proofs.cases import Cases, cases_of
from amortilp.proofs.pool import Pool, admit_more
from amortilp.proofs.tightening import room_to_tighten, tighten_into


class Stack(NamedTuple):
    """Structures end to end. Each one's `indptr` starts again from 0.

    `first_row` and `first_term` say where each begins. The last three are scratch for tightening.
    """

    rows: Rows
    first_row: Ints
    first_term: Ints
    every_row: Flags
    variables: Ints
    weights: Floats


def stack_of(all_rows: Sequence[Rows], most_vars: int) -> tuple[Stack, Cases, Pool]:
    """The structures, and room for the proof and the pool of any one of them."""
    n_rows, n_terms = (
        [len(rows.lower) for rows in all_rows],
        [len(rows.indices) for rows in all_rows],
    )
    joined = Rows(*map(np.concatenate, zip(*all_rows, strict=True)))
    scratch = (
        np.ones(max(n_rows), np.bool_),
        np.empty(max(n_terms), np.int64),
        np.empty(max(n_terms)),
    )
    stack = Stack(joined, offsets_of(n_rows), offsets_of(n_terms), *scratch)
    cases = cases_of(EquivalenceClass(most_vars, joined), np.ones(most_vars, np.bool_))
    room = room_to_tighten(max(n_rows), max(n_terms))
    return stack, cases, Pool(room, np.empty(room.n_rows), np.zeros(1, np.int64))


@inner
def turn_to(stack: Stack, structure: int, n: int, room: Cases, pool: Pool) -> Cases:
    """Fill the pool with one structure's rows, and cut the room to its `n` variables."""
    first, end = stack.first_row[structure], stack.first_row[structure + 1]
    terms = slice(stack.first_term[structure], stack.first_term[structure + 1])
    indptr, indices, coefficients, lower, upper = stack.rows
    rows = Rows(
        indptr[first + structure : end + structure + 1],
        indices[terms],
        coefficients[terms],
        lower[first:end],
        upper[first:end],
    )
    wanted, pool.n_rows[0] = stack.every_row[: end - first], 0
    admit_more(
        pool, tighten_into(rows, wanted, room.allowed, stack.variables, stack.weights, pool.rows)
    )
    flags = room.allowed[:n], room.usable[:n], room.required[:n]
    box = room.scores[:n], room.reduced[:n], room.low[:n], room.high[:n]
    fixings = room.order[:n], room.place[:n], room.owed[:n]
    return Cases(
        rows,
        room.forest,
        room.leaders,
        *flags,
        *box,
        *fixings,
        room.solutions,
        room.values,
        room.state,
    )


@inner
def repeats_round(rows: Rows, last_row: Ints) -> bool:
    """Whether a row has a variable twice, and a class might round the sum of its weights.

    Such rows may allow other solutions than their class does. `last_row` is a number a variable.
    """
    for variable in range(len(last_row)):
        last_row[variable] = NO_ROW
    for row in range(len(rows.lower)):
        for variable in rows.indices[rows.indptr[row] : rows.indptr[row + 1]]:
            if last_row[variable] == row:
                return not sums_exactly(rows.coefficients)
            last_row[variable] = row
    return False
