"""An output folder as a job finds it: what is finished, what is stale and what is not ours."""

from collections.abc import Callable, Collection
from contextlib import suppress

from amortilp.corpus.formats import map_files, read_json, write_json
from amortilp.errors import InputError
from amortilp.files.location import Location, is_hidden, target_of
from amortilp_jobs.output.manifest import MANIFEST, Manifest
from amortilp_jobs.output.parts import (
    PART_NAME,
    ForeignFile,
    Receipt,
    failure_name,
    read_receipt,
    receipt_name,
)
from amortilp_jobs.output.report import FAILED_AUDIT, REPORT, failed_audit


class OutputFolder:
    """Looking at the folder changes nothing in it, and refuses one that is not this job's.

    `share` names the parts that this process answers for. Unless it is `alone`, other processes
    may be writing the rest.

    Attributes:
        current: The receipts of those parts of the share that answer the present input.
        stale: Parts of ours that answer other input or options, or are damaged.
        strangers: Visible files that are not ours. They are never touched.
    """

    def __init__(
        self, out: Location, manifest: Manifest, share: Collection[str], alone: bool
    ) -> None:
        if out.is_file():
            raise InputError(f"{out} is a file: the output must be a folder")
        self._out, self._manifest, self._share = out, manifest, set(share)
        self._alone = alone
        self._names = set(out.names())
        self._before = Manifest.find(out)
        self.current: dict[str, Receipt] = {}
        self.stale: list[str] = []
        self.strangers: list[str] = []
        self._sort_files()
        self._refuse_if_not_ours()
        if FAILED_AUDIT in self._names:
            raise InputError(
                f"{out} may hold wrong answers, so choose a new folder: {failed_audit(out)}"
            )

    def _sort_files(self) -> None:
        identities = {entry.part: entry.identity for entry in self._manifest.parts}
        listed = {entry.part for entry in self._before.parts} if self._before else set()
        names = [
            name
            for name in sorted(self._names - {"lost+found"})
            if not is_hidden(name) and (name in self._share or name not in identities)
        ]
        for name, found in zip(names, map_files(self._look_at, names, self._out), strict=True):
            if isinstance(found, Receipt) and found.identity == identities.get(name):
                self.current[name] = found
            elif isinstance(found, Receipt) or (found is None and name in listed):
                self.stale.append(name)
            elif (self._out / name).exists():  # Another process may just have removed it.
                self.strangers.append(name)

    def _look_at(self, name: str) -> Receipt | ForeignFile | None:
        if not PART_NAME.fullmatch(name):
            return ForeignFile(name)
        try:
            return read_receipt(self._out, name)
        except ForeignFile as foreign:
            return foreign

    def _refuse_if_not_ours(self) -> None:
        if self._before and self._before.kind != self._manifest.kind:
            raise InputError(
                f"{self._out} holds the output of another kind of job ({self._before.kind}): "
                "choose another folder"
            )
        ours = self._before or self.current or self.stale
        in_the_way = [name for name in self.strangers if name in self._share or not ours]
        for name in (MANIFEST, REPORT):
            # One of ours that is damaged can be told from a stranger's only by its company.
            if name in self._names and not read_json(self._out / name) and not ours:
                in_the_way += [name] if (self._out / name).exists() else []
        if in_the_way:
            raise InputError(
                f"{self._out} holds {in_the_way[0]}, which amortilp did not write: "
                "choose a new or empty folder for the output"
            )

    def refuse_other_work(self) -> None:
        """A slip in a path must not cost the answers for another input or task."""
        if self.stale and self._before and self._before.subject != self._manifest.subject:
            raise InputError(
                f"{self._out} holds the answers for {self._before.subject}: "
                "choose another folder, or give --overwrite to replace them"
            )

    def claim(self, pending: Collection[str], forget: Callable[[str], None]) -> None:
        """Remove what is stale, then say what is to come. `forget` hears of each removed part."""
        self._out.make_folder()
        if pending or self.stale:
            self._remove(REPORT)
        for part in self.stale:
            forget(part)
            self._remove(part)
            self._remove(receipt_name(part))
        expected = {entry.part for entry in self._manifest.parts}
        dropped = {entry.part for entry in self._before.parts} - expected if self._before else set()
        for part in dropped | self._share:
            self._remove(failure_name(part))
        self._sweep(self._names, dropped | self._share)
        if self._before != self._manifest:
            self._manifest.write(self._out)

    def note_failure(self, part: str, error: str) -> None:
        """Leave the reason for `amortilp report`, if the disk has room for it."""
        with suppress(OSError):
            write_json(self._out / failure_name(part), {"error": error})

    def note_failed_audit(self, error: str) -> None:
        """Any part may rest on what the audit caught, so the mark is the folder's, and stays."""
        with suppress(OSError):
            write_json(self._out / FAILED_AUDIT, {"error": error})

    def sweep(self) -> None:
        """Remove the temporary files that killed workers left of this share's parts."""
        with suppress(OSError):
            self._sweep(self._out.names(), self._share)

    def _sweep(self, names: Collection[str], parts: set[str]) -> None:
        targets = parts | set(map(receipt_name, parts)) | set(map(failure_name, parts))
        if self._alone:
            targets |= {MANIFEST, REPORT}
        for name in names:
            if target_of(name) in targets:
                (self._out / name).remove()

    def _remove(self, name: str) -> None:
        if name in self._names:
            (self._out / name).remove()
