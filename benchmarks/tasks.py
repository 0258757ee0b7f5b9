"""Prints the tables in docs/guides/tasks.md: the shipped models' accuracy on held-out sentences.

It fails if amortized and plain solving reach different objectives on any instance.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from amortilp.cache.shared import open_cache
from amortilp.engine.batch import OPTIMAL, SOLVER, Answers, Batch
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.tasks.loading import load_task
from amortilp.tasks.relations import training as relations
from amortilp.tasks.srl import training as srl
from amortilp.tasks.srl.propbank import read_propbank


class ComparingEngine(Engine):
    """Amortizes, and also gives every instance to a solver."""

    def __init__(self, solver: str) -> None:
        super().__init__(Options(solver=solver), open_cache("memory"))
        self._plain = Engine(Options(scheme="none", solver=solver), open_cache("memory"))
        self.instances = self.solved = 0
        self.largest_difference = 0.0

    def answer(self, batch: Batch) -> Answers:
        amortized, plain = super().answer(batch), self._plain.answer(batch)
        if (amortized.status != OPTIMAL).any() or (plain.status != OPTIMAL).any():
            raise SystemExit("some instances were not solved to optimality")
        difference = np.abs(amortized.objective - plain.objective).max()
        if difference > 1e-9:
            raise SystemExit(f"amortized and plain objectives differ by {difference}")
        self.instances += len(batch)
        self.solved += int((amortized.source == SOLVER).sum())
        self.largest_difference = max(self.largest_difference, difference)
        return amortized


def print_table(name: str, evaluate, data, solver: str) -> None:
    model = load_task(name)
    with ComparingEngine(solver) as both, Engine(Options(), open_cache("memory")) as engine:
        constrained = evaluate(model, data, both)
        free = evaluate(replace(model, constrained=False), data, engine)
    print(f"| `{name}` | With constraints | Without |\n|---|---|---|")
    for figure, value in constrained.items():
        print(f"| `{figure}` | {value:.1f} | {free[figure]:.1f} |")
    print(
        f"\n{len(data):,} sentences, {both.instances:,} instances, {both.solved} needed a solver; "
        f"objectives differ from plain solving by at most {both.largest_difference:.0e}\n",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("propbank_test", type=Path, help="PropBank-EWT's test.jsonl.gz")
    parser.add_argument("conll04", type=Path, help="all of CoNLL04; the held-out fifth is used")
    parser.add_argument("--solver", default="highs")
    arguments = parser.parse_args()
    verbs = srl.Data(read_propbank(arguments.propbank_test), {})
    print_table("srl", srl.evaluate, verbs, arguments.solver)
    _, held_out = relations.load(arguments.conll04)
    print_table("relations", relations.evaluate, held_out, arguments.solver)
    print("Only the held-out sentences that have a relation:\n")
    related = [item for item in held_out if item.relations]
    print_table("relations", relations.evaluate, related, arguments.solver)


if __name__ == "__main__":
    main()
