"""Files wherever they are: locations, redaction and lines of text."""
