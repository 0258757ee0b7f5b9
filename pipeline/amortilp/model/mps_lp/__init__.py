"""Models in MPS and LP files."""
