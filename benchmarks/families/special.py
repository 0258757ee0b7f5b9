"""Algorithms made for one family each. Every one finds the solution, and not only its value."""

import numpy as np
from numba import njit
from problems import GRID_SIDE, N_LABELS, grid_arcs
from racing import Solve
from scipy.optimize import linear_sum_assignment

from amortilp import Structure
from amortilp.arrays import Floats, Ints


def viterbi(structure: Structure) -> Solve:
    n_words = (structure.n_vars + N_LABELS**2) // (N_LABELS + N_LABELS**2)
    return lambda scores: _viterbi(scores, n_words)[0]


def dag_pass(structure: Structure) -> Solve:
    tails, heads = grid_arcs()
    return lambda scores: _dag_pass(scores, tails, heads)[0]


def assignment(structure: Structure) -> Solve:
    side = round(structure.n_vars**0.5)

    def solve(scores: Floats) -> float:
        matrix = scores.reshape(side, side)
        return matrix[linear_sum_assignment(matrix, maximize=True)].sum()

    return solve


def knapsack(structure: Structure, method: str) -> Solve:
    """OR-Tools takes whole values, so the scores are rounded to a millionth."""
    from ortools.algorithms.python.knapsack_solver import KnapsackSolver, SolverType

    solver = KnapsackSolver(getattr(SolverType, f"KNAPSACK_{method}_SOLVER"), "")
    weights = structure.A.toarray().astype(int).tolist()
    capacities = structure.upper.astype(int).tolist()

    def solve(scores: Floats) -> float:
        solver.init(np.rint(1e6 * scores).astype(int).tolist(), weights, capacities)
        solver.solve()
        return scores[[solver.best_solution_contains(item) for item in range(len(scores))]].sum()

    return solve


@njit
def _viterbi(scores: Floats, n_words: int) -> tuple[float, Ints]:
    best = scores[: n_words * N_LABELS].copy().reshape(n_words, N_LABELS)
    pairs = scores[n_words * N_LABELS :].reshape(n_words - 1, N_LABELS, N_LABELS)
    came_from = np.zeros((n_words, N_LABELS), np.int64)
    for word in range(1, n_words):
        for label in range(N_LABELS):
            top, winner = -np.inf, 0
            for before in range(N_LABELS):
                value = best[word - 1, before] + pairs[word - 1, before, label]
                if value > top:
                    top, winner = value, before
            best[word, label] += top
            came_from[word, label] = winner
    labels = np.full(n_words, best[-1].argmax())
    for word in range(n_words - 1, 0, -1):
        labels[word - 1] = came_from[word, labels[word]]
    return best[-1].max(), labels


@njit
def _dag_pass(scores: Floats, tails: Ints, heads: Ints) -> tuple[float, Ints]:
    best, arc_into = np.full(GRID_SIDE**2, -np.inf), np.zeros(GRID_SIDE**2, np.int64)
    best[0] = 0
    for arc in range(len(scores)):
        if best[tails[arc]] + scores[arc] > best[heads[arc]]:
            best[heads[arc]], arc_into[heads[arc]] = best[tails[arc]] + scores[arc], arc
    path = np.full(2 * GRID_SIDE - 2, arc_into[-1])
    for step in range(1, len(path)):
        path[step] = arc_into[tails[path[step - 1]]]
    return best[-1], path
