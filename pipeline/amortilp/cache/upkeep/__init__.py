"""Looking after a cache: statistics, pruning, verifying, exporting and importing."""
