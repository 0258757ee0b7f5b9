import numpy as np
import pytest

from amortilp.cache.entry import Entry, decode, encode
from cache_samples import labelling_class

CLASS = labelling_class(3, 3)


def entry_of(scores, margin=0.25):
    return Entry(np.array(scores, np.float64), np.array([0, 4, 8]), margin, "CBC 2.10 ü")


def test_entries_come_back_bit_for_bit_and_in_order():
    entries = [
        entry_of(np.arange(9) / 4),
        entry_of(np.arange(9) / 3, margin=-1e-300),
        entry_of([1e300, -np.inf, 5e-324, -0.0, 1, 2, 3, 4, 5]),
        entry_of([1, -np.inf, -0.0, 0, 1, 2, 3, 4, 5]),
        Entry(np.zeros(9), np.array([], np.int64), 0.0, ""),
    ]
    decoded = decode(CLASS, [encode(CLASS.key, entry) for entry in entries])
    for given, found in zip(entries, decoded, strict=True):
        assert found.scores.tobytes() == given.scores.tobytes()
        assert found.selected.tolist() == given.selected.tolist()
        assert (found.margin, found.solver) == (given.margin, given.solver)


def test_scores_that_fit_float32_take_half_the_room():
    thirds = np.arange(9) / 3
    wide, narrow = (encode(CLASS.key, entry_of(each)) for each in (thirds, np.float32(thirds)))
    assert len(wide) - len(narrow) == 4 * 9


def test_any_change_to_a_record_is_noticed():
    record = encode(CLASS.key, entry_of(np.arange(9) / 3))
    flipped = [record[:at] + bytes([byte ^ 1]) + record[at + 1 :] for at, byte in enumerate(record)]
    cut = [record[:length] for length in range(len(record))]
    *damaged, intact = decode(CLASS, [*flipped, *cut, record + b"x", record])
    assert intact is not None and not any(damaged)


def test_a_record_of_another_class_with_as_many_variables_is_damaged():
    record = encode(labelling_class(2, 3).key, Entry(np.ones(6), np.array([1, 4]), 0.0, ""))
    assert decode(labelling_class(3, 2), [record]) == [None]


@pytest.mark.parametrize(
    "entry",
    [
        entry_of([np.nan] + [0] * 8),
        entry_of([0, np.inf] + [0] * 7),
        entry_of([-np.inf] + [0] * 8),
        entry_of([0] * 9, margin=np.inf),
        Entry(np.zeros(2), np.array([0]), 0.0, ""),
    ],
    ids=["NaN", "+inf", "selects a mask", "infinite margin", "too short"],
)
def test_a_checksum_does_not_make_nonsense_an_entry(entry):
    assert decode(CLASS, [encode(CLASS.key, entry)]) == [None]
