"""The output folder: its manifest, its parts, resuming, and the report's file."""
