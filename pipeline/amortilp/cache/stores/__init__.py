"""Where a cache is kept: memory, SQLite or Redis."""
