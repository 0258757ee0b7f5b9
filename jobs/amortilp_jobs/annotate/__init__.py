"""`amortilp annotate`: from text to annotations."""
