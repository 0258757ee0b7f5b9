import numpy as np

from amortilp.model.structure import definition_of
from amortilp.proofs.partition import pieces_without
from amortilp.proofs.relaxation import relaxation_of
from oracle import INF, problem_of


def test_every_other_solution_is_in_exactly_one_piece():
    members = [0, 4, 2], [1], [3, 5], [6, 7, 8]
    problem = problem_of(
        10, [(1, dict.fromkeys(each, 1), 1) for each in members] + [(0, {9: 1}, 0)]
    )
    groups = relaxation_of(definition_of(problem.structure).equivalence_class).groups
    scores = np.where(np.arange(10) == 7, -INF, 1.0)
    usable = problem.values(scores) > -INF
    for y in problem.feasible[usable]:
        pieces = pieces_without(groups, scores, y)
        assert ((pieces == scores) | (pieces == -INF)).all()
        holders = sum(problem.values(piece) > -INF for piece in pieces)
        assert (holders == (usable & (problem.feasible != y).any(axis=1))).all()
