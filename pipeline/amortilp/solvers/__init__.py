"""CBC and HiGHS, whose answers are checked, and confirmed where they are known to go wrong."""
