import pytest

from amortilp.cache import diagrams
from amortilp.cache.diagrams import Compiled, decode_diagram, encode_diagram
from diagram_cases import chain, class_of, diagram_of

CLASS, DIAGRAM = class_of(chain(2, 2)), diagram_of(chain(2, 2))


def test_a_diagram_and_an_overflow_come_back_as_they_were():
    compiled, constraints = decode_diagram(CLASS.key, encode_diagram(CLASS, Compiled(DIAGRAM, 7)))
    assert compiled.diagram.same_as(DIAGRAM)
    assert (compiled.work, constraints) == (7, CLASS.to_bytes())
    assert decode_diagram(CLASS.key, encode_diagram(CLASS, Compiled(None, 9)))[0] == (None, 9)


@pytest.mark.parametrize("diagram", [DIAGRAM, None])
def test_any_flipped_byte_or_cut_is_noticed(diagram):
    record = encode_diagram(CLASS, Compiled(diagram, 7))
    for at, byte in enumerate(record):
        flipped = record[:at] + bytes([byte ^ 1]) + record[at + 1 :]
        assert decode_diagram(CLASS.key, flipped) is None
        assert decode_diagram(CLASS.key, record[:at]) is None


def test_a_record_of_another_class_or_version_or_with_stray_arcs_is_not_used(monkeypatch):
    record = encode_diagram(CLASS, Compiled(DIAGRAM, 7))
    assert decode_diagram(class_of(chain(3, 2)).key, record) is None
    astray = DIAGRAM._replace(high=DIAGRAM.high + 1000)
    assert decode_diagram(CLASS.key, encode_diagram(CLASS, Compiled(astray, 7))) is None
    monkeypatch.setattr(diagrams, "DIAGRAM_VERSION", 2)
    assert decode_diagram(CLASS.key, record) is None
