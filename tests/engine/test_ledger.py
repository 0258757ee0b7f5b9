import pytest

from amortilp.engine.ledger import Ledger


def ledgers():
    overall = Ledger()
    ledger = Ledger(overall, size=10)
    ledger.record("step", 100.0, 1, 0, led=True)  # The first use, which compiles, is free.
    return overall, ledger


def test_a_steps_price_is_its_time_for_each_answer_with_its_failures():
    _, ledger = ledgers()
    assert ledger.price("step") is None
    ledger.record("step", 2.0, 200, 100, led=True)
    assert ledger.price("step") == pytest.approx(0.02, rel=0.01)
    ledger.record("step", 2.0, 200, 0, led=True)
    assert ledger.price("step") == pytest.approx(0.04, rel=0.01)
    assert ledger.price("another step") is None


def test_the_hard_instances_that_a_step_gets_second_do_not_count_against_its_leading():
    _, ledger = ledgers()
    ledger.record("step", 50.0, 100, 100, led=False)
    assert ledger.price("step") == pytest.approx(0.5 / 4, rel=0.01)
    ledger.record("step", 1.0, 100, 100, led=True)
    assert ledger.price("step") == pytest.approx(0.01, rel=0.01)


def test_a_new_class_goes_by_the_others_and_its_size_until_it_has_its_own_record():
    overall, ledger = ledgers()
    ledger.record("step", 1.0, 100, 100, led=True)
    new = Ledger(overall, size=30)
    assert new.price("step") == pytest.approx(0.03, rel=0.01)
    new.record("step", 0.1, 100, 100, led=True)
    assert new.price("step") == pytest.approx(0.001, rel=0.01)


def test_margins_are_paid_for_while_they_save_what_they_cost():
    _, ledger = ledgers()
    ledger.record("step", 10.0, 10, 10, led=True)
    ledger.charge_margins(1.0)
    assert not ledger.margins_pay()
    ledger.credit_margins(1)
    assert ledger.margins_pay()
