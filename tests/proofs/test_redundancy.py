import numpy as np

from amortilp.proofs.groups import no_groups
from amortilp.proofs.redundancy import choose_provers


def test_an_entry_goes_only_if_one_that_stays_proves_it():
    scores, margins = (
        np.array([[3.0, -1], [2.5, -1], [0.1, -9], [0.1, -0.1]]),
        np.array([1, 1, 0.1, 0.1]),
    )
    prover = np.empty(4, np.int64)
    choose_provers(no_groups(2), scores[:3], margins[:3], np.array([True, False]), prover[:3])
    assert prover[:3].tolist() == [0, 0, 2]
    choose_provers(no_groups(2), scores, margins, np.array([True, False]), prover)
    assert prover.tolist() == [3, 3, 3, 3]
