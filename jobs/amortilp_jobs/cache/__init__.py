"""`amortilp cache` and `amortilp prune`: looking after a cache."""
