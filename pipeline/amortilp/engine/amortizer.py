"""The engine's public face."""

from collections.abc import Iterable
from os import PathLike
from threading import Lock
from typing import Any, Self

from numpy.typing import ArrayLike

from amortilp.cache.shared import open_cache
from amortilp.cache.stores.address import DEFAULT_NAMESPACE
from amortilp.engine.counters import Counters
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.engine.packing import pack
from amortilp.engine.results import Result, Results
from amortilp.errors import InputError
from amortilp.model.structure import Structure
from amortilp.solvers import check_solver


class Amortizer:
    """Solves 0-1 integer linear programs exactly, calling a solver only when no proof applies.

    Threads may share one; they take turns.

    Args:
        cache: `memory`, the path of an SQLite file, or a Redis URL.
        scheme: `auto` tries every exact proof. `margin` and `theorem1` try that cache test and then
            the solver. `none` calls the solver every time.
        solver: `cbc` or `highs`.
        namespace: Keeps this cache apart from others in the same store.
        decompose: Whether to try Algorithm 1, over the rows marked `relax`, before the solver.
        rounds: The most subgradient rounds that Algorithm 1 takes.
        part_miss: What Algorithm 1 does when a part is not in the cache: solve the `whole`
            instance, or solve the `part` and go on.
        time_limit: Seconds that the solver may spend on an instance.
        forbid_below: Scores below this forbid their variables, as −inf does.
        epsilon: Above 0, nearly optimal cached solutions are reused and marked `approximate`.
        audit: The fraction of proved answers to solve again as a check.

    Raises:
        InputError: An option is unknown or out of range.
        CacheError: The cache cannot be reached.
        SolverError: The solver is not installed.
    """

    def __init__(
        self,
        cache: str | PathLike[str] = "memory",
        scheme: str = Options.scheme,
        solver: str = Options.solver,
        *,
        namespace: str = DEFAULT_NAMESPACE,
        decompose: bool = Options.decompose,
        rounds: int = Options.rounds,
        part_miss: str = Options.part_miss,
        time_limit: float | None = Options.time_limit,
        forbid_below: float | None = Options.forbid_below,
        epsilon: float = Options.epsilon,
        audit: float = Options.audit,
    ) -> None:
        options = Options(
            scheme, solver, decompose, rounds, part_miss, time_limit, forbid_below, epsilon, audit
        )
        check_solver(solver)
        self._engine = Engine(options, open_cache(cache, namespace))
        self._totals = Counters()
        self._lock = Lock()

    def solve(self, structure: Structure, scores: ArrayLike) -> Result:
        """Answer one instance.

        Raises:
            InputError: The scores are invalid.
            AuditError: An audit contradicts the answer.
        """
        if not isinstance(structure, Structure):
            raise InputError(f"structure must be a Structure, not {type(structure).__name__}")
        result = self.solve_batch(structure, [scores])[0]
        if result.status == "invalid":
            raise InputError(result.error)
        return result

    def solve_batch(self, structures: Structure | Iterable[Structure], scores: Any) -> Results:
        """Answer many instances, far faster than one by one. Bad rows are marked `invalid`.

        Args:
            structures: One structure for all rows, or one for each.
            scores: A matrix with a row an instance, or rows of differing lengths.
        """
        batch = pack(structures, scores)
        with self._lock:
            return Results(batch, self._engine.answer(batch))

    def report(self) -> dict[str, Any]:
        """Totals so far, named as in `_report.json`: `instances`, `solver_instances` and so on."""
        with self._lock:
            self._totals.add(self._engine.take_counters())
            return self._totals.to_json()

    def close(self) -> None:
        """Let go of the cache's connection and the solver's models."""
        with self._lock:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
