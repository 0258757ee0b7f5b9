"""Shows the rows of an output to a person."""
