from amortilp.engine.ledger import Ledger


def ledgers():
    overall = Ledger()
    ledger = Ledger(overall)
    ledger.record("step", 100.0)  # The first use, which compiles, is free.
    ledger.record_solve(1.0)
    return overall, ledger


def test_a_step_runs_while_it_saves_what_it_costs():
    _, ledger = ledgers()
    ledger.record("step", 0.9, solves_saved=1)
    assert ledger.pays("step")
    ledger.record("step", 0.9)
    assert not ledger.pays("step")
    assert ledger.pays("another step")


def test_a_wasteful_step_is_tried_again_once_the_waste_is_a_small_share():
    _, ledger = ledgers()
    ledger.record("step", 1.0)
    for _ in range(50):
        ledger.record_solve(1.0)
    assert ledger.pays("step")


def test_a_new_class_goes_by_the_others_until_it_has_its_own_record():
    overall, ledger = ledgers()
    ledger.record("step", 1.0)
    new = Ledger(overall)
    assert not new.pays("step")
    new.record_solve(1.0)
    assert new.pays("step")
