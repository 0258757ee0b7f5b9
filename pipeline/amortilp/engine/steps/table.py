"""Every step, in the order in which an instance meets them until their costs are known."""

from amortilp.engine.steps.close_entry import CloseEntry
from amortilp.engine.steps.closed_form import ClosedFormDecomposition
from amortilp.engine.steps.combination import Combination
from amortilp.engine.steps.diagram import DiagramPass
from amortilp.engine.steps.entry import EntryLookup
from amortilp.engine.steps.local_best import LocalBest
from amortilp.engine.steps.parts import Decomposition
from amortilp.engine.steps.solver import Solver
from amortilp.engine.steps.step import Step

STEPS: tuple[type[Step], ...] = (
    LocalBest,
    DiagramPass,
    ClosedFormDecomposition,
    EntryLookup,
    CloseEntry,
    Combination,
    Decomposition,
    Solver,
)
