"""Runs `annotate` and the commands around it in this process, and reads the guides' examples."""

import re
from pathlib import Path

import pytest

from amortilp_jobs import cli

GUIDES = Path(__file__).parents[2] / "docs/guides"


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        cli.main(list(map(str, arguments)))
    return stop.value.code


def annotate(text, out, *flags, task="srl", workers=1):
    return run("annotate", text, out, "--task", task, "--workers", workers, "--quiet", *flags)


def blocks_of(page, language):
    text = (GUIDES / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
