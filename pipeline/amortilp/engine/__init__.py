"""Tries the proofs, falls back on a solver, and publishes what it learns."""
