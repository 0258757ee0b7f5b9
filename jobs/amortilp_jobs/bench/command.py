"""`amortilp bench`."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from amortilp.engine.options import Options
from amortilp.errors import InputError, check_choice
from amortilp.solvers.table import SOLVERS
from amortilp_jobs import terminal
from amortilp_jobs.options import IdColumn, ScoresColumn, Solver, StructureColumn

RESULTS = "bench.json"
SECTIONS = ("cache", "none", "peers")


def bench(
    corpus: Annotated[str, Argument(metavar="CORPUS", help="A folder of Parquet shards.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the JSON and the plots go.")] = Path(
        "amortilp-bench"
    ),
    solver: Solver = Options.solver,
    seconds: Annotated[
        float, Option(metavar="N", help="Each method's time; a slow one runs on fewer instances.")
    ] = 10.0,
    limit: Annotated[
        int, Option(metavar="N", min=1, help="Use at most this many instances, from the start.")
    ] = 200_000,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the peers' samples.")] = 0,
    skip: Annotated[
        list[str] | None,
        Option(metavar="|".join(SECTIONS), help="Leave out the cache schemes, none or the peers."),
    ] = None,
    id_column: IdColumn = "id",
    structure_column: StructureColumn = "structure",
    scores_column: ScoresColumn = "scores",
) -> None:
    """Time amortilp's schemes and other ways to solve a corpus, on one core."""
    from amortilp.corpus.layout import Columns
    from amortilp.solvers.table import check_solver
    from amortilp_jobs.bench.suite import Suite
    from amortilp_jobs.bench.table import table

    check_choice("solver", solver, SOLVERS)
    check_solver("cbc")
    for section in skip or ():
        check_choice("part to skip", section, SECTIONS)
    if not 0 < seconds < float("inf"):
        raise InputError(f"--seconds must be a positive number, not {seconds}")
    _check_is_ours(out)

    sections = tuple(section for section in SECTIONS if section not in (skip or ()))
    columns = Columns(id_column, structure_column, scores_column)
    suite = Suite(corpus, columns, solver, seconds, limit, seed, sections, terminal.say)
    out.mkdir(parents=True, exist_ok=True)
    results = suite.run()
    terminal.show(f"\n{table(results)}\n")
    if not results["whole_corpus"]:
        terminal.show(f'"All" is the first {results["instances"]:,}: see --limit and --seconds.')
    terminal.show("Only the first two rows read and write a corpus. Start-up is in none of them.")

    (out / RESULTS).write_text(json.dumps(results, indent=2) + "\n")
    if find_spec("matplotlib"):
        from amortilp_jobs.bench.plots import draw

        draw(results, out)
        terminal.show(f"Figures and plots are in {out}.")
    else:
        terminal.show(f"Figures are in {out}. For plots too: pip install matplotlib")
    if any(method["disagreements"] for method in results["methods"]):
        raise Exit(1)


def _check_is_ours(out: Path) -> None:
    """Refuse a folder that holds anything, unless an earlier benchmark wrote to it."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        ours = {"amortilp", "methods"} <= json.loads((out / RESULTS).read_text()).keys()
    except (OSError, ValueError, AttributeError, RecursionError):
        ours = False
    if not ours:
        raise InputError(f"{out} holds files that are not a benchmark's: choose another --out")
