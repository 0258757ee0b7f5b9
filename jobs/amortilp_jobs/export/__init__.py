"""`amortilp export`: annotations as flat tables, or as spaCy's Docs."""
