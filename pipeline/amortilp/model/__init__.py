"""Structures and their equivalence classes."""
