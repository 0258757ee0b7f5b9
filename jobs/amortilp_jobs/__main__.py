"""`python -m amortilp_jobs` is the `amortilp` command."""

from amortilp_jobs.cli import main

if __name__ == "__main__":
    main()
