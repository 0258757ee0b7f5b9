"""The command as a real process, and a CBC that misbehaves on cue."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil

from amortilp.solvers.cbc_program import find_cbc
from corpora import Ended
from servers import wait_until

AMORTILP = [sys.executable, "-m", "amortilp_jobs"]
HANG_SECONDS = 600


class Command:
    """A process in a session of its own, which holds everything that it starts."""

    def __init__(self, folder, command, **popen):
        folder.mkdir(parents=True, exist_ok=True)
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        self.temporary = folder / "tmp"
        self.temporary.mkdir(exist_ok=True)
        popen["env"] = {**os.environ, "TMPDIR": str(self.temporary), **popen.get("env", {})}
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.process = subprocess.Popen(
                [str(word) for word in command], start_new_session=True, **streams | popen
            )

    @property
    def stderr(self):
        return self._stderr.read_text()

    def wait_for(self, condition, what):
        def reached():
            running = self.process.poll() is None
            result = condition()
            assert result or running, f"it ended before {what}:\n{self.stderr}"
            return result

        return wait_until(reached, what, HANG_SECONDS)

    def finish(self):
        ended = Ended(self.process.wait(HANG_SECONDS), self._stdout.read_text(), self.stderr)
        assert "Traceback" not in ended.text, ended.text
        return ended

    def living(self):
        """Its own process and those that it started, as long as they run."""
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                ours = os.getsid(process.pid) == self.process.pid
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def assert_nothing_left(self):
        wait_until(lambda: not self.living(), "its processes have ended", seconds=30)
        assert not list(self.temporary.iterdir())


@contextmanager
def started(folder, *command, **popen):
    running = Command(folder, command, **popen)
    try:
        yield running
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(running.process.pid, signal.SIGKILL)
        running.process.wait()


class FaultyCbc:
    """CBC, except that it first runs a shell command for instances of the structure `marked`."""

    WAIT = 'while [ ! -e "$here/go" ]; do sleep 0.05; done'

    def __init__(self, folder, fault, pause=0):
        folder.mkdir()
        self._folder, self.program = folder, folder / "cbc"
        self.program.write_text(
            f"#!/bin/sh\nhere='{folder}'\nsleep {pause}\n"
            f'if grep -qw x8 "$1"; then echo $PPID >> "$here/callers"; {fault}; fi\n'
            f"exec '{find_cbc()}' \"$@\"\n"
        )
        self.program.chmod(0o755)
        self.env = {"AMORTILP_CBC": str(self.program)}

    def callers(self):
        """The process that ran it, for each time that it met such an instance."""
        path = self._folder / "callers"
        return [int(word) for word in path.read_text().split()] if path.exists() else []

    def release(self):
        (self._folder / "go").touch()
