import numpy as np

from amortilp import Amortizer, Structure
from amortilp.model.structure import definition_of
from amortilp.proofs.one_off import stack_of, turn_to
from oracle import INF, random_problem, random_scores


def test_each_structure_of_a_stack_gets_its_own_rows_back():
    rng = np.random.default_rng(0)
    definitions = [definition_of(random_problem(rng).structure) for _ in range(20)]
    stack, room, pool = stack_of([each.rows for each in definitions], 10)
    for number, definition in enumerate(definitions):
        cases = turn_to(stack, number, definition.n_vars, room, pool)
        assert len(cases.scores) == definition.n_vars
        assert [each.tolist() for each in cases.rows] == [each.tolist() for each in definition.rows]


def test_structures_that_come_once_are_answered_exactly_and_get_a_class_when_they_recur():
    rng, engine = np.random.default_rng(1), Amortizer(solver="highs")
    problems = [random_problem(rng, rng.choice(["max", "min"])) for _ in range(400)]
    scores = [
        random_scores(rng, p.n_vars, 1)[0] * (1 if p.sense == "max" else -1) for p in problems
    ]
    sources = []
    for count in 400, 40:
        results = engine.solve_batch([p.structure for p in problems[:count]], scores[:count])
        for problem, row, result in zip(problems, scores, results, strict=False):
            problem.check(row, result)
        sources.append(set(results.source))
    assert sources[0] == {"cases"}
    assert "local" in sources[1]


def test_a_variable_may_stand_twice_in_a_row():
    def twice(upper):
        return Structure.from_csr(2, [0, 3], [0, 1, 0], [2, 3, 2], [-INF], [upper])

    results = Amortizer().solve_batch(
        [twice(n / 2) for n in range(20)], np.tile([2.0, 1.0], (20, 1))
    )
    assert results.objective.tolist() == [0] * 6 + [1] * 2 + [2] * 6 + [3] * 6
