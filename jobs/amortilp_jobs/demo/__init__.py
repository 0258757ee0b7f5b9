"""`amortilp demo`, and the corpora that it solves."""
