"""pandas stores an index of evenly spaced integers in a file's footer, and not as a column."""

from contextlib import suppress

import pyarrow as pa


def range_indexes(schema: pa.Schema) -> dict[str, range]:
    """The named ones that the footer describes.

    One whose length is not the file's was inherited from another table, and numbers nothing.
    """
    with suppress(ValueError, LookupError, TypeError):  # Other tools may write anything there.
        return {
            index["name"]: range(index["start"], index["stop"], index["step"])
            for index in (schema.pandas_metadata or {})["index_columns"]
            if isinstance(index, dict) and isinstance(index["name"], str)
        }
    return {}


def index_columns(schema: pa.Schema, n_rows: int) -> dict[str, range]:
    """The columns that a file of `n_rows` has in its footer alone."""
    indexes = range_indexes(schema).items()
    return {name: ids for name, ids in indexes if len(ids) == n_rows and name not in schema.names}
