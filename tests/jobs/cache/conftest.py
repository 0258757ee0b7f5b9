import json

import pytest

from amortilp_jobs import cli


@pytest.fixture
def run(capsys):
    """Runs a command, checks its exit status, and gives what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            cli.main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run
