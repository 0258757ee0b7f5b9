"""Every step, in the order in which an instance meets them until their costs are known."""

from amortilp.engine.steps.arborescence import Arborescence
from amortilp.engine.steps.cases import LongCases, QuickCases
from amortilp.engine.steps.close_entry import CloseEntry
from amortilp.engine.steps.closed_form import ClosedFormDecomposition
from amortilp.engine.steps.combination import Combination
from amortilp.engine.steps.diagram import DiagramPass
from amortilp.engine.steps.entry import EntryLookup
from amortilp.engine.steps.listing import Listing
from amortilp.engine.steps.local_best import LocalBest
from amortilp.engine.steps.partition import Partition
from amortilp.engine.steps.parts import Decomposition
from amortilp.engine.steps.ranking_cases import RankingCases
from amortilp.engine.steps.ranking_diagram import RankingDiagram
from amortilp.engine.steps.ranking_solver import RankingSolver
from amortilp.engine.steps.rivals import MaskRivals
from amortilp.engine.steps.solver import Solver
from amortilp.engine.steps.step import Stage, Step
from amortilp.engine.steps.warm_lp import WarmLp

STEPS: tuple[type[Step], ...] = (
    LocalBest,
    DiagramPass,
    Arborescence,
    ClosedFormDecomposition,
    EntryLookup,
    QuickCases,
    WarmLp,
    CloseEntry,
    Combination,
    LongCases,
    Decomposition,
    Solver,
)

RANKING_STEPS: tuple[type[Step], ...] = (
    MaskRivals,
    Listing,
    RankingDiagram,
    Partition,
    RankingCases,
    RankingSolver,
)
"""These find the `k` best that meet an instance's requirements, and publish no entry."""


def requiring_steps(scheme: str) -> tuple[type[Step], ...]:
    """For the one best under requirements, the quick steps go first, since they publish no entry.

    They ignore requirements, so an answer of theirs counts only if it meets them.
    """
    quick = [step for step in STEPS if step.stage <= Stage.CACHED]
    masking, *searching, solving = RANKING_STEPS
    return (masking, *quick, *searching, solving) if scheme == "auto" else (*quick, solving)
