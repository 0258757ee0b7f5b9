"""A corpus whose optima are known, and amortilp's commands as processes of their own."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import psutil

import amortilp
from cache_samples import feasible_points, labelling, labelling_class

AMORTILP = (sys.executable, "-m", "amortilp_jobs")
BY_THE_CACHE = ("--scheme", "margin", "--solver", "highs")
SHAPES = [(2, 3), (3, 3), (4, 2), (2, 5)]


def write_corpus(folder, count):
    """Instances with the ids 0 to `count - 1`, and their optima."""
    generator = np.random.default_rng(0)
    shapes = [SHAPES[number % len(SHAPES)] for number in range(count)]
    scores = [generator.random(n_groups * n_labels) for n_groups, n_labels in shapes]
    with amortilp.CorpusWriter(folder) as writer:
        writer.add(list(range(count)), [labelling(*shape) for shape in shapes], scores)
    points = [feasible_points(labelling_class(*shape)) for shape in shapes]
    return [(feasible @ row).max() for feasible, row in zip(points, scores, strict=True)]


def check_answers(out, optima):
    """Every row is there exactly once, and optimal."""
    answers = pd.read_parquet(out).astype({"id": int}).sort_values("id")
    assert answers["id"].tolist() == list(range(len(optima)))
    assert set(answers["status"]) == {"optimal"}
    np.testing.assert_allclose(answers["objective"], optima, rtol=1e-9)


def family_of(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


@contextmanager
def running(command, log, environment=None):
    """A process that writes to `log`, and that ends with the block, with its children."""
    with log.open("w") as file:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            env=environment,
            cwd=log.parent,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            for member in family_of(process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
