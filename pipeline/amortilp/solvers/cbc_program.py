"""Finding the CBC program."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from amortilp.errors import SolverError


def check_cbc() -> None:
    if os.environ.get("AMORTILP_CBC") or not _is_shipped():
        find_cbc()


def find_cbc() -> str:
    """The program named by AMORTILP_CBC, or else the one that comes with PuLP."""
    if named := os.environ.get("AMORTILP_CBC"):
        if found := shutil.which(named):
            return str(Path(found).absolute())
        raise SolverError(f"AMORTILP_CBC names {named}, which is not a program that can be run")
    import pulp

    bundled = getattr(getattr(pulp, "PULP_CBC_CMD", None), "pulp_cbc_path", "")
    if found := shutil.which(bundled) or shutil.which(pulp.COIN_CMD().path):
        return found
    raise SolverError(
        "CBC is not installed: run pip install 'pulp[cbc]', set AMORTILP_CBC to a cbc program, "
        "or choose the solver highs"
    )


def _is_shipped() -> bool:
    """Whether PuLP came with a CBC. Importing it to ask would load every solver that it knows."""
    spec = find_spec("pulp")
    within = Path(spec.origin).parent / "solverdir" / "cbc" if spec and spec.origin else None
    return bool(within and within.is_dir()) or find_spec("cbcbox") is not None
