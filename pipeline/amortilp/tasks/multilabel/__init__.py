"""Multi-label classification with a term for each pair of labels."""
