"""What a run is about to do, in words: at its start, or in place of it for `--dry-run`."""

from collections.abc import Iterator

from amortilp_jobs.output.replaced import REPLACED
from amortilp_jobs.runner.agenda import Agenda, Assignment
from amortilp_jobs.runner.progress import amount
from amortilp_jobs.runner.resuming import Resumption
from amortilp_jobs.runner.summary import some


def opening(resumed: Resumption, agenda: Agenda, advice: str | None) -> Iterator[str]:
    changes = resumed.changes
    if moved := len(changes.displaced) + len(changes.retired):
        yield f"Moved {amount(moved, 'parts')} to {resumed.folder.out / REPLACED}."
    if pending := resumed.pending:
        done, parts = len(resumed.kept), len(agenda.assignments)
        resuming = f" Resuming: {done:,} of {parts:,} parts are finished." if done else ""
        yield f"To do: {_size(pending, agenda)} in {amount(len(pending), 'parts')}.{resuming}"
        yield from filter(None, [advice])


def preview(resumed: Resumption, agenda: Agenda) -> str:
    changes, pending = resumed.changes, resumed.pending
    leaving = changes.displaced + [part for _, part in changes.retired]
    returning = f", {len(changes.returning):,} from {REPLACED}" if changes.returning else ""
    lines = [
        f"Would keep {amount(len(resumed.kept), 'parts')}{returning}",
        f"Would make {amount(len(pending), 'parts')}, for {_size(pending, agenda)}",
        *some([": ".join(filter(None, [a.chunk.name, a.chunk.error])) for a in pending]),
        f"Would displace {amount(len(leaving), 'parts')} to {REPLACED}",
        *some(leaving),
        f"This was a dry run: nothing was written to {resumed.folder.out}.",
    ]
    return "\n".join(lines)


def _size(assignments: list[Assignment], agenda: Agenda) -> str:
    return amount(sum(each.chunk.size for each in assignments), agenda.plan.unit)
