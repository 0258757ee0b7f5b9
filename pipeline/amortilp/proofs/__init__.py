"""Pure functions on arrays that prove a solution optimal."""
