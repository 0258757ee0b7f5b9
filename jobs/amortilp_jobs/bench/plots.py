"""A benchmark's results as pictures. Needs the extra `plot`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from amortilp_jobs.bench.table import duration

Results = dict[str, Any]


def draw(results: Results, folder: Path) -> None:
    for name, plot in PLOTS.items():
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        plot(axes, results)
        figure.savefig(folder / name, dpi=120)


def _time_by_method(axes: Axes, results: Results) -> None:
    methods = sorted(results["methods"], key=lambda method: -method["seconds_an_instance"])
    seconds = [method["seconds_an_instance"] for method in methods]
    colours = ["tab:blue" if method["counters"] else "darkgrey" for method in methods]
    bars = axes.barh([method["method"] for method in methods], seconds, color=colours, log=True)
    axes.bar_label(bars, [duration(each) for each in seconds], padding=3)
    axes.set(xlabel="seconds an instance", xlim=(min(seconds) / 2, max(seconds) * 5))
    axes.set_title("Time by method (amortilp in blue)")


def _solver_share(axes: Axes, results: Results) -> None:
    for method in results["methods"]:
        if method["solver_instances_by_seen"] and not method["method"].startswith("none"):
            seen, solved = np.array(method["solver_instances_by_seen"]).T
            axes.plot(seen, 100 * solved / seen, label=method["method"])
    axes.set(xscale="log", xlabel="instances seen", ylabel="% sent to a solver so far")
    axes.set_title("Solver share, from a cold cache")
    axes.legend(frameon=False)


def _time_by_step(axes: Axes, results: Results) -> None:
    methods = [method for method in reversed(results["methods"]) if method["counters"]]
    names = [f"{each['method']}\n{duration(each['seconds_an_instance'])} each" for each in methods]
    seconds = [method["counters"]["seconds"] for method in methods]
    filled = np.zeros(len(methods))
    for step in sorted({step for steps in seconds for step in steps}):
        shares = [100 * steps.get(step, 0) / sum(steps.values()) for steps in seconds]
        axes.barh(names, shares, left=filled, label=step.replace("_", " "))
        filled += shares
    axes.set(xlabel="% of the time", xlim=(0, 100), title="Time by step")
    axes.tick_params(axis="y", labelsize=7)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _solutions_by_size(axes: Axes, results: Results) -> None:
    sizes = [row["variables"] for row in results["by_size"]]
    for column, style in ("instances", ".:"), ("distinct_solutions", ".-"):
        counts = [row[column] for row in results["by_size"]]
        axes.plot(sizes, counts, style, label=column.replace("_", " "))
    axes.set(yscale="log", xlabel="variables", title="Instances and distinct solutions, by size")
    axes.legend(frameon=False)


PLOTS: dict[str, Callable[[Axes, Results], None]] = {
    "time-by-method.png": _time_by_method,
    "solver-share.png": _solver_share,
    "time-by-step.png": _time_by_step,
    "solutions-by-size.png": _solutions_by_size,
}
