"""Corpora in and answers out."""
