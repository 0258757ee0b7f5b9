"""Entries, the stores that share them, and a worker's local index of them."""
