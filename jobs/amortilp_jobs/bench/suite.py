"""Every method in turn, on the same instances, with their objectives compared."""

import platform
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import amortilp
from amortilp.corpus.layout import Columns
from amortilp.engine.batch import OPTIMAL, Answers, Batch
from amortilp.engine.options import Options
from amortilp.model.structure import definition_of
from amortilp.solvers.table import SOLVERS
from amortilp_jobs.bench import instances, peers
from amortilp_jobs.bench.measurement import Measurement
from amortilp_jobs.bench.peer_timing import time_local_best, time_peer
from amortilp_jobs.bench.timing import time_job, time_scheme, time_second_run

FORMAT = 1

PEERS: dict[str, peers.PeerFactory] = {
    "warm HiGHS LP loop": peers.WarmHighsLp,
    "HiGHS MIP": peers.HighsMip,
    "PuLP with CBC": peers.PulpCbc,
}


@dataclass(frozen=True)
class Suite:
    corpus: str
    columns: Columns
    solver: str
    budget: float
    limit: int
    seed: int
    sections: tuple[str, ...]
    note: Callable[[str], None]

    def run(self) -> dict[str, Any]:
        """The benchmark's results, as its JSON file holds them."""
        batch, whole_corpus = instances.load(self.corpus, self.limit, self.columns)
        auto, answers = self._time(Options(solver=self.solver), batch)
        assert auto.objectives is not None
        whole_corpus &= len(auto.rows) == len(batch)
        batch, auto.coverage = instances.window(batch, 0, len(auto.rows)), "all"
        solved = np.flatnonzero(np.concatenate([each.status for each in answers]) == OPTIMAL)

        job, floor = self._time_job(batch, whole_corpus)
        others = [self._time_second_run(batch), *self._schemes(batch), *self._peers(batch, solved)]
        for measurement in others:
            measurement.compare(batch, auto.objectives)
        return {
            "format": FORMAT,
            "amortilp": amortilp.__version__,
            "machine": platform.platform(),
            "instances": len(batch),
            "whole_corpus": whole_corpus,
            "seed": self.seed,
            "methods": [each.to_json() for each in (job, floor, auto, *others)],
            "by_size": _solutions_by_size(batch, answers),
        }

    def _time(self, options: Options, batch: Batch) -> tuple[Measurement, list[Answers]]:
        method = f"{options.scheme}{' + decompose' * options.decompose}, {options.solver}"
        self.note(method)
        return time_scheme(method, options, batch, self.budget)

    def _time_second_run(self, batch: Batch) -> Measurement:
        self.note(method := f"auto, {self.solver}, again on the same cache")
        return time_second_run(method, Options(solver=self.solver), batch, self.budget)

    def _time_job(self, batch: Batch, whole_corpus: bool) -> tuple[Measurement, Measurement]:
        method = f"amortilp solve: auto, {self.solver}, file to file"
        self.note(method)
        options = Options(solver=self.solver)
        if whole_corpus:
            return time_job(method, self.corpus, self.columns, options, self.budget)
        with tempfile.TemporaryDirectory(prefix="amortilp-bench-") as copy:
            instances.save(batch, Path(copy))
            return time_job(method, copy, Columns(), options, self.budget)

    def _schemes(self, batch: Batch) -> Iterator[Measurement]:
        wanted = [Options(solver=solver) for solver in SOLVERS if solver != self.solver]
        if "cache" in self.sections:
            for scheme in "margin", "theorem1":
                wanted.append(Options(scheme, self.solver))
                if any(definition_of(structure).relax.any() for structure in batch.structures):
                    wanted.append(replace(wanted[-1], decompose=True))
        if "none" in self.sections:
            wanted += [Options("none", solver) for solver in SOLVERS]
        return (self._time(options, batch)[0] for options in wanted)

    def _peers(self, batch: Batch, solved: np.ndarray) -> Iterator[Measurement]:
        if "peers" not in self.sections or len(solved) == 0:
            return
        if any(definition_of(each).forest.n_arcs for each in batch.structures):
            self.note("the peers are left out: they would not see the rows of trees and tours")
            return
        shuffled = np.random.default_rng(self.seed).permutation(solved)
        self.note(method := "NumPy local best, then the warm loop")
        yield time_local_best(method, batch, shuffled, self.budget)
        for method, factory in PEERS.items():
            self.note(method)
            yield time_peer(method, factory, batch, shuffled, self.budget)
        if find_spec("gurobipy"):
            import gurobipy

            self.note("Gurobi")
            try:
                yield time_peer("Gurobi", peers.Gurobi, batch, shuffled, self.budget)
            except gurobipy.GurobiError as error:
                self.note(f"Gurobi is left out: {error}")


def _solutions_by_size(batch: Batch, answers: list[Answers]) -> list[dict[str, int]]:
    """How many instances, and how many distinct solutions, each number of variables has."""
    sizes = iter(np.diff(batch.offsets).tolist())
    solutions: defaultdict[int, Counter[bytes]] = defaultdict(Counter)
    for each in answers:
        for status, (start, end) in zip(each.status, pairwise(each.offsets), strict=True):
            size = next(sizes)
            if status == OPTIMAL:
                solutions[size][each.selected[start:end].tobytes()] += 1
    return [
        {"variables": size, "instances": counts.total(), "distinct_solutions": len(counts)}
        for size, counts in sorted(solutions.items())
    ]
