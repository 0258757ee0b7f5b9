"""Runs any job, in this process or on Dask, into a folder from which it can resume."""
