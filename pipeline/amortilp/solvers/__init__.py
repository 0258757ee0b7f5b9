"""CBC and HiGHS, made exact, and the margin solve."""
