import numpy as np
import pytest

from amortilp import Structure
from amortilp.proofs.diagram import is_order
from amortilp.search.orders import candidate_orders
from diagram_cases import (
    chain,
    class_of,
    diagram_of,
    random_structure,
    shuffled,
    structure_of,
)


def orders_of(structure):
    return candidate_orders(structure.n_vars, class_of(structure).rows)


def grid_path(side):
    cells = np.arange(side**2).reshape(side, side)
    tails = [*cells[:, :-1].ravel(), *cells[:-1].ravel()]
    heads = [*cells[:, 1:].ravel(), *cells[1:].ravel()]
    A = np.eye(side**2)[tails].T - np.eye(side**2)[heads].T
    supply = np.eye(side**2)[0] - np.eye(side**2)[-1]
    return Structure(A, supply, supply)


def test_every_candidate_names_each_variable_once():
    rng = np.random.default_rng(0)
    for structure in [structure_of(3, []), *(random_structure(rng) for _ in range(200))]:
        assert all(is_order(order, structure.n_vars) for order in orders_of(structure))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("structure", "nodes_a_variable"),
    [
        (chain(12, 6), 1.1),
        (chain(8, 6, pairs="and"), 2),
        (chain(12, 6, unique_labels=3), 8),
        (chain(10, 5, pairs="and", unique_labels=2), 8),
        (chain(12, 6, unique_labels=2, at_least=1), 8),
        (grid_path(10), 1.1),
    ],
)
def test_a_narrow_problem_gets_a_narrow_order(structure, nodes_a_variable, shuffle):
    structure = shuffled(structure) if shuffle else structure
    diagram = diagram_of(structure, orders_of(structure)[0], work=3000 * structure.n_vars)
    assert diagram.n_nodes <= nodes_a_variable * structure.n_vars


def test_a_knapsack_takes_its_heaviest_items_first():
    weights = np.random.default_rng(0).permutation(20) + 1
    order = orders_of(Structure([weights], -np.inf, 50))[0]
    assert weights[order].tolist() == list(range(20, 0, -1))
