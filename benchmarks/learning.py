"""The tables and the plot on training in docs/how-it-works/measurements.md.

python benchmarks/learning.py --relations CONLL04 --multilabel SCENE --plot learning.png
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amortilp import Example, StructuredPerceptron, StructuredSVM
from amortilp.learn.repeatable import private_engine
from amortilp.tasks.table import code_for

LEARNERS = {"dcd": StructuredSVM, "perceptron": StructuredPerceptron}

Mode = tuple[str, float | str]
PLAIN: Mode = ("none", 0)
MODES: list[Mode] = [
    PLAIN,
    ("theorem1", 0),
    ("theorem1", "adaptive"),
    ("auto", 0),
    ("auto", 0.1),
    ("auto", "adaptive"),
]
PLOTTED: list[Mode] = [PLAIN, ("theorem1", "adaptive"), ("auto", 0), ("auto", "adaptive")]


@dataclass(frozen=True)
class Problem:
    examples: list[Example]
    f1_of: Callable[[Any], float]

    def fit(self, learner: str, mode: Mode) -> tuple[Any, list[float]]:
        """The estimator, and the CPU seconds that had passed after each epoch."""
        seconds, started = [], time.process_time()
        estimator = LEARNERS[learner](scheme=mode[0], epsilon=mode[1], solver="highs")
        estimator.set_params(verbose=lambda _: seconds.append(time.process_time() - started))
        return estimator.fit(self.examples), seconds


def load(task: str, path: str) -> Problem:
    training = code_for("training", task)
    train, test = training.load(path)
    examples, finish = training.examples(train)

    def f1_of(weights: Any) -> float:
        with private_engine() as engine:
            return float(training.evaluate(finish(weights), test, engine)["f1"])

    return Problem(examples, f1_of)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare(problem: Problem, learner: str) -> dict[Mode, Any]:
    for mode in ("none", 0), ("theorem1", "adaptive"):  # These three runs compile the kernels.
        Problem(problem.examples[:50], problem.f1_of).fit(learner, mode)
    problem.fit(learner, ("auto", 0))
    objective = ["Primal objective", "Gap"] if learner == "dcd" else []
    names = ["Epochs", "Solver calls", "Of `none`'s", "CPU seconds", *objective, "Test F1"]
    print_row("Scheme", "ε", *names)
    print("|---|---|" + "--:|" * len(names))
    runs = {}
    for mode in MODES:
        fitted, seconds = runs[mode] = problem.fit(learner, mode)
        report, solved = fitted.report_, fitted.report_["solver_instances"]
        if objective:
            objective = [f"{report['primal_objective']:.2f}", f"{report['duality_gap']:.2%}"]
        share = solved / runs[PLAIN][0].report_["solver_instances"]
        figures = report["epochs"], f"{solved:,}", f"{share:.1%}", f"{seconds[-1]:.1f}", *objective
        print_row(f"`{mode[0]}`", mode[1], *figures, f"{problem.f1_of(fitted.coef_):.1f}")
    return runs


def plot(runs: dict[Mode, Any], path: str) -> None:
    """The dual objective is the one that is known after every epoch, exact or not."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_calls, by_time = figure.subplots(1, 2, sharey=True)
    for scheme, epsilon in PLOTTED:
        fitted, seconds = runs[scheme, epsilon]
        epochs = fitted.history_
        duals = [epoch.dual_objective for epoch in epochs]
        label = f"{scheme}, {'exact' if epsilon == 0 else f'{epsilon} ε'}"
        by_calls.plot([epoch.solver_instances for epoch in epochs], duals, ".-", label=label)
        by_time.plot(seconds, duals, ".-", label=label)
    by_calls.set(xlabel="Solver calls", ylabel="Dual objective", xscale="symlog")
    by_time.set(xlabel="CPU seconds")
    for axes in (by_calls, by_time):
        axes.grid(alpha=0.3)
    by_time.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description="Solver calls and time of amortized training.")
    parser.add_argument("--relations", metavar="DATA")
    parser.add_argument("--multilabel", metavar="DATA")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--plot", metavar="FILE.png", help="plot dcd on the first task given")
    arguments = parser.parse_args()
    paths = {task: path for task in ("relations", "multilabel") if (path := vars(arguments)[task])}
    if not paths:
        parser.error("give --relations or --multilabel")
    for number, (task, path) in enumerate(paths.items()):
        problem = load(task, path)
        for learner in arguments.learners:
            print(f"\n{task}, {learner}, {len(problem.examples):,} examples\n")
            runs = compare(problem, learner)
            if arguments.plot and (number, learner) == (0, "dcd"):
                plot(runs, arguments.plot)


if __name__ == "__main__":
    main()
