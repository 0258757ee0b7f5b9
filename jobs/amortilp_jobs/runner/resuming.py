"""Which parts of an output a run keeps, brings back, displaces and makes. It changes nothing."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from amortilp.corpus.formats import READ_ERRORS, is_damage, map_files, unreadable
from amortilp.engine.options import Options
from amortilp.errors import InputError
from amortilp.files.content import content_digest
from amortilp.files.location import Location
from amortilp_jobs.output.folder import Changes, OutputFolder
from amortilp_jobs.output.replaced import StoredPart
from amortilp_jobs.runner.agenda import Agenda, Assignment
from amortilp_jobs.runner.job import UNREAD, Job
from amortilp_jobs.runner.settings import RunSettings


@dataclass(frozen=True)
class Resumption:
    """A part may be current and yet `pending`: it then stays until its replacement is whole."""

    folder: OutputFolder
    changes: Changes
    kept: list[Assignment]
    pending: list[Assignment]


def resume(
    job: Job, agenda: Agenda, out: Location, options: Options, settings: RunSettings
) -> Resumption:
    """Raises `InputError` where going on would cost finished parts that the user may want."""
    share = [each.part for each in agenda.assignments]
    folder = OutputFolder(out, agenda.manifest, share, alone=settings.share is None)
    judge = _Judge(job, folder, settings.note)
    changes = Changes(retired=[(out, part) for part in folder.damaged])
    if settings.redo:
        for found in map_files(judge.alike, agenda.assignments, out):
            changes.retired += [(each.folder, each.receipt.part) for each in found]
    else:
        found_for_each = map_files(judge.current, agenda.assignments, out)
        changes.current = {each.receipt.part: each for each in found_for_each if each}
    changes.returning = [part for part, each in changes.current.items() if each.folder != out]
    settled = changes.current.keys() - changes.returning
    settled |= {part for where, part in changes.retired if where == out}
    changes.displaced = [part for part in folder.receipts if part not in settled]

    def is_final(stored: StoredPart) -> bool:
        return (
            stored.receipt.options["audit"] >= options.audit
            and not stored.receipt.counters.by_status["unsolved"]
            and not stored.receipt.counts.get(UNREAD)
            and (not agenda.plan.keeps_instances or folder.has_instances(stored))
        )

    final = {part for part, stored in changes.current.items() if is_final(stored)}
    kept = [each for each in agenda.assignments if each.part in final]
    pending = [each for each in agenda.assignments if each.part not in final]
    _refuse_other_work(folder, changes, settings.overwrite)
    if changes.displaced and not settings.overwrite:
        known = folder.before.unread if folder.before else ()
        unread = [why for name, why in agenda.plan.unread.items() if name not in known]
        _refuse_to_guess(out, unread + judge.unread)
    if agenda.plan.refusal and (pending or changes.displaced):
        raise InputError(agenda.plan.refusal)
    return Resumption(folder, changes, kept, pending)


def _refuse_other_work(folder: OutputFolder, changes: Changes, overwrite: bool) -> None:
    """A command whose parts wait in `_replaced` is no stranger: it is undoing a slip."""
    before, now = folder.before, folder.manifest
    if before is None or changes.returning:
        return
    if before.kind != now.kind:
        raise InputError(
            f"{folder.out} holds the output of another kind of job ({before.kind}): "
            "choose another folder"
        )
    if before.subject != now.subject and (changes.displaced or changes.retired) and not overwrite:
        raise InputError(
            f"{folder.out} holds the answers for {before.subject}: "
            "choose another folder, or give --overwrite to replace them"
        )


def _refuse_to_guess(out: Location, unread: list[str]) -> None:
    if unread:
        raise InputError(
            f"{unread[0]}. Finished parts may depend on it, so {out} is left as it is: "
            "run the job again when it can be read, or give --overwrite to go on without it"
        )


class _Judge:
    """Decides by stamps where they are the same, and otherwise by content."""

    def __init__(self, job: Job, folder: OutputFolder, note: Callable[[str], None]) -> None:
        self._job, self._folder, self._contents = job, folder, folder.contents
        self._note, self._has_noted = note, threading.Lock()
        self.unread: list[str] = []

    def current(self, assignment: Assignment) -> StoredPart | None:
        """The part that answers the assignment, in its place or else in `_replaced`."""
        versions = self._versions(assignment.part)
        return next((each for each in versions if self._answers(each, assignment)), None)

    def alike(self, assignment: Assignment) -> list[StoredPart]:
        """The parts that were made as the assignment would be, from whatever content."""
        return [
            each
            for each in self._versions(assignment.part)
            if each.receipt.basis == assignment.basis
            or each.receipt.identity == assignment.identity
            or (each.receipt.basis is None and self._answers(each, assignment))
        ]

    def _versions(self, part: str) -> Iterator[StoredPart]:
        if part in self._folder.receipts:
            yield StoredPart(self._folder.out, self._folder.receipts[part])
        yield from self._folder.replaced.versions(part)

    def _answers(self, stored: StoredPart, assignment: Assignment) -> bool:
        receipt, identity = stored.receipt, assignment.identity
        if receipt.basis not in (None, assignment.basis):
            return False
        if self._contents.confirms(receipt, identity):
            return True
        made_from = self._contents.of(receipt)
        if receipt.identity == identity and not receipt.restamped:
            if made_from is None and self._job.reads_all_to_plan and not receipt.basis:
                self._learn(stored, assignment, expected=None)
            return True
        if made_from is None:
            return False
        if self._has_noted.acquire(blocking=False):
            self._note("Stamps of the input have changed, so its content is being compared.")
        return self._learn(stored, assignment, expected=made_from)

    def _learn(self, stored: StoredPart, assignment: Assignment, expected: str | None) -> bool:
        """Read the input, and note its content unless that is not the one `expected`."""
        try:
            used = self._job.digest_of_used(stored.folder / assignment.part)
            content = assignment.content(assignment.bytes_digest(content_digest), used)
        except READ_ERRORS as error:
            if not is_damage(error):
                self.unread.append(f"{assignment.chunk.name} {unreadable(error)}")
            return False
        if expected in (None, content):
            self._contents.learn(assignment.identity, content)
        return content == expected
