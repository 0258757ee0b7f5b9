"""The steps that can answer an instance, and the `source` that the output shows for each."""

import numpy as np

from amortilp.engine.batch import CACHE, DECOMPOSED, LOCAL, NO_SOURCE, SOLVER

# The first three are what `closed_form.prove` returns.
NO_STEP, LOCAL_BEST, CLOSED_FORM, ENTRY, COMBINATION, PARTS, CLOSE_ENTRY, SOLVED = range(8)

NAMES = ("", "local_best", "closed_form", "entry", "combination", "parts", "close_entry", "solver")

SOURCE_OF_STEP = np.array(
    [NO_SOURCE, LOCAL, DECOMPOSED, CACHE, CACHE, DECOMPOSED, CACHE, SOLVER], np.int8
)
