"""`amortilp report`: the figures of an output."""
