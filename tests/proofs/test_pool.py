import numpy as np

from amortilp.proofs.pool import has_room, pool_of
from oracle import INF, class_of, problem_of


def test_rows_are_scaled_by_powers_of_two_and_leave_the_room_asked_for():
    rows = class_of(problem_of(4, [(-INF, {0: 40, 1: 24, 2: 24, 3: 8}, 50)])).rows
    pool = pool_of(rows, np.ones(4, bool), spare_rows=1, spare_terms=3)
    assert (pool.rows.coefficients[:4] * 32).tolist() == [40, 24, 24, 8]
    assert (pool.n_rows[0], pool.rows.upper[0] * 32, pool.sizes[0] * 32) == (1, 50, 96)
    assert has_room(pool, 3)
    assert not has_room(pool, 4)
