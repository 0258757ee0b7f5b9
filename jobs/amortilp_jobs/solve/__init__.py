"""`amortilp solve`: from a corpus, or from MPS and LP files, to answers."""
