"""`amortilp bench`: what amortization gains on a corpus, against every peer, in one run."""
