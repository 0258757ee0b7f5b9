"""Where a job runs and which cache it uses."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from amortilp.cache.stores.address import DEFAULT_NAMESPACE
from amortilp.errors import InputError
from amortilp_jobs import terminal


@dataclass(frozen=True)
class Share:
    """One of `count` independent processes that share a job's chunks by turns."""

    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> "Share":
        """Read `I/N`. Job arrays count from 0 or from 1, so N/N is the same as 0/N."""
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
        if not match or int(match[2]) == 0 or int(match[1]) > int(match[2]):
            raise InputError(
                f"--shard takes I/N, with I from 0 to N-1 or from 1 to N, such as 3/8; not {text!r}"
            )
        return cls(int(match[1]) % int(match[2]), int(match[2]))


@dataclass(frozen=True)
class RunSettings:
    """None of these changes an objective. `workers=None` means one for each CPU allotted."""

    workers: int | None = None
    scheduler: str | None = None
    share: Share | None = None
    cache: str | None = field(default=None, repr=False)
    namespace: str = DEFAULT_NAMESPACE
    quiet: bool = False
    overwrite: bool = False
    dry_run: bool = False
    redo: bool = False
    wait_for_workers: float = 3600.0

    def __post_init__(self) -> None:
        if not self.wait_for_workers >= 0:
            raise InputError(
                f"--wait-for-workers takes seconds or inf, not {self.wait_for_workers}"
            )
        if self.workers is not None and self.scheduler is not None:
            raise InputError("give --workers or --scheduler, not both: a cluster has its workers")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"the number of workers must be at least 1, not {self.workers}")

    @property
    def own_share(self) -> Share:
        return self.share or Share(0, 1)

    def note(self, text: str) -> None:
        if not self.quiet:
            terminal.say(text)


def allotted_cpus() -> int:
    """The CPUs that this process may use, under its affinity and its container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            words = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files).split()
            quota, period = map(int, words)
        except (OSError, ValueError):
            continue
        if quota > 0:
            count = min(count, math.ceil(quota / period))
    return count
