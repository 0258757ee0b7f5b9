"""`amortilp report`."""

import json
from contextlib import suppress
from typing import Annotated

import typer

from amortilp_jobs import terminal
from amortilp_jobs.options import Json


def report(
    out: Annotated[str, typer.Argument(metavar="OUT", help="The output folder of a job.")],
    as_json: Json = False,
    verify: Annotated[
        bool,
        typer.Option(
            "--verify", help="Read every byte, and mark damaged parts for the next run to make."
        ),
    ] = False,
) -> None:
    """Add up an output's figures and say what is missing.

    It reads the parts themselves, so it works during a run and across the jobs of an array, and it
    brings _report.json up to date. The status is 0 only if every row is there and answered.
    """
    from amortilp.files.location import Location
    from amortilp_jobs.output import verification
    from amortilp_jobs.output.manifest import Manifest
    from amortilp_jobs.output.report import Report, last_run
    from amortilp_jobs.runner.summary import summary, warn_of_strangers

    folder = Location.of(out)
    manifest = Manifest.read(folder)
    found = verification.verify(folder, manifest) if verify else None
    merged = Report.gather(folder, manifest, errors=found.damaged if found else None)
    warn_of_strangers(folder.names(), manifest)
    merged.run, merged.verification = last_run(folder), found
    with suppress(OSError):  # Whoever may only read the folder still gets the figures.
        merged.write(folder)
    terminal.show(json.dumps(merged.to_json(), indent=2) if as_json else summary(merged, folder))
    raise typer.Exit(merged.exit_status)
