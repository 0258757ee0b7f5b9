"""The command line, one module a job, and all Dask code."""
