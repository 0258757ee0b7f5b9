import pytest

from diagram_cases import chain, diagram_of


@pytest.mark.parametrize(
    ("field", "value"),
    [("order", 0), ("level", -1), ("level", 99), ("low", -1), ("high", 10**6), ("low", "itself")],
)
def test_a_diagram_that_could_lead_a_walk_astray_is_not_well_formed(field, value):
    diagram, original = diagram_of(chain(3, 2)), diagram_of(chain(3, 2))
    assert diagram.is_well_formed() and diagram.same_as(original)
    getattr(diagram, field)[-1] = diagram.n_nodes - 1 if value == "itself" else value
    assert not diagram.is_well_formed()
    assert not diagram.same_as(original)
