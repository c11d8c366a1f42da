"""Telling a Dask DataFrame, which `functree.cluster` handles, without importing Dask."""


def is_partitioned(table: object) -> bool:
    return type(table).__module__.startswith("dask") and hasattr(table, "columns")
