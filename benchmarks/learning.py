"""The tables and the plot on training in docs/how-it-works/measurements.md.

    python benchmarks/learning.py calls --relations CONLL04 --multilabel SCENE
    python benchmarks/learning.py speed --relations CONLL04 --plot learning.png

`calls` counts, so it may run on a busy machine. `speed` needs a quiet one.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from statistics import median
from typing import Any

from amortilp import Example, StructuredPerceptron, StructuredSVM
from amortilp.learn.repeatable import private_engine

LEARNERS = {"dcd": StructuredSVM, "perceptron": StructuredPerceptron}

Mode = tuple[str, float | str]
PLAIN: Mode = ("none", 0)
COUNTED: list[Mode] = [
    PLAIN,
    ("theorem1", 0),
    ("theorem1", "adaptive"),
    ("auto", 0),
    ("auto", 0.1),
    ("auto", "adaptive"),
]
TIMED: list[Mode] = [PLAIN, ("theorem1", "adaptive"), ("auto", 0), ("auto", "adaptive")]


@dataclass(frozen=True)
class Problem:
    examples: list[Example]
    f1_of: Callable[[Any], float]

    def fit(self, learner: str, mode: Mode) -> Any:
        estimator = LEARNERS[learner](scheme=mode[0], epsilon=mode[1], solver="highs")
        return estimator.fit(self.examples)


def load(task: str, path: str) -> Problem:
    training = import_module(f"amortilp.tasks.{task}.training")
    train, test = training.load(path)
    examples, finish = training.examples(train)

    def f1_of(weights: Any) -> float:
        with private_engine() as engine:
            return float(training.evaluate(finish(weights), test, engine)["f1"])

    return Problem(examples, f1_of)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row("Scheme", "ε", *names)
    print("|---|---|" + "--:|" * len(names))


def count_calls(problem: Problem, learner: str) -> None:
    objective = ["Primal objective", "Gap"] if learner == "dcd" else []
    print_header("Epochs", "Solver calls", "Of its calls", "Of `none`'s", *objective, "Test F1")
    for mode in COUNTED:
        fitted = problem.fit(learner, mode)
        report, solved = fitted.report_, fitted.report_["solver_instances"]
        if mode == PLAIN:
            plain = solved
        if objective:
            objective = [f"{report['primal_objective']:.2f}", f"{report['duality_gap']:.2%}"]
        shares = f"{solved / report['instances']:.1%}", f"{solved / plain:.1%}"
        f1 = f"{problem.f1_of(fitted.coef_):.1f}"
        print_row(f"`{mode[0]}`", mode[1], report["epochs"], f"{solved:,}", *shares, *objective, f1)


def compare_speed(problem: Problem, repeats: int) -> dict[Mode, Any]:
    """The modes take turns, so that a change in the machine's speed touches them all."""
    for mode in TIMED:  # Compiles the kernels.
        Problem(problem.examples[:50], problem.f1_of).fit("dcd", mode)
    rounds = [{mode: problem.fit("dcd", mode).history_ for mode in TIMED} for _ in range(repeats)]
    seconds = {mode: median(runs[mode][-1].seconds for runs in rounds) for mode in TIMED}
    print_header("Seconds", "Speed-up")
    for mode, taken in seconds.items():
        print_row(f"`{mode[0]}`", mode[1], f"{taken:.1f}", f"{seconds[PLAIN] / taken:.1f}×")
    return rounds[0]


def plot(histories: dict[Mode, Any], path: str) -> None:
    """The dual objective is the one that is known after every epoch, exact or not."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_calls, by_time = figure.subplots(1, 2, sharey=True)
    for (scheme, epsilon), epochs in histories.items():
        duals = [epoch.dual_objective for epoch in epochs]
        label = f"{scheme}, {'exact' if epsilon == 0 else f'{epsilon} ε'}"
        by_calls.plot([epoch.solver_instances for epoch in epochs], duals, ".-", label=label)
        by_time.plot([epoch.seconds for epoch in epochs], duals, ".-", label=label)
    by_calls.set(xlabel="Solver calls", ylabel="Dual objective", xscale="symlog")
    by_time.set(xlabel="Seconds")
    for axes in (by_calls, by_time):
        axes.grid(alpha=0.3)
    by_time.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description="Solver calls and time of amortized training.")
    parser.add_argument("what", choices=["calls", "speed"])
    parser.add_argument("--relations", metavar="DATA")
    parser.add_argument("--multilabel", metavar="DATA")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--repeats", type=int, default=1, help="speed: report the median of these")
    parser.add_argument("--plot", metavar="FILE.png", help="speed: plot the first task given")
    arguments = parser.parse_args()
    paths = {task: path for task in ("relations", "multilabel") if (path := vars(arguments)[task])}
    if not paths:
        parser.error("give --relations or --multilabel")
    for number, (task, path) in enumerate(paths.items()):
        problem = load(task, path)
        for learner in arguments.learners if arguments.what == "calls" else ["dcd"]:
            print(f"\n{task}, {learner}, {len(problem.examples):,} examples\n")
            if arguments.what == "calls":
                count_calls(problem, learner)
                continue
            histories = compare_speed(problem, arguments.repeats)
            if arguments.plot and number == 0:
                plot(histories, arguments.plot)


if __name__ == "__main__":
    main()
