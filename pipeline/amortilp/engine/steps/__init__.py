"""The ways to answer an instance, a file each. `table` lists them in order."""
