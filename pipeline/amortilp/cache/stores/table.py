"""The kinds of store. Each is imported only when it is opened."""

from pathlib import Path
from pkgutil import resolve_name

from amortilp.cache.stores.address import (
    DEFAULT_NAMESPACE,
    AnyAddress,
    check_namespace,
    parse_address,
)
from amortilp.cache.stores.store import Store
from amortilp.errors import CacheError

STORES = {
    "memory": "amortilp.cache.stores.memory_store:MemoryStore",
    "sqlite": "amortilp.cache.stores.sqlite_store:SqliteStore",
    "redis": "amortilp.cache.stores.redis_store:RedisStore",
}


def open_store(
    address: AnyAddress, namespace: str = DEFAULT_NAMESPACE, *, create: bool = True
) -> Store:
    """Connect to a store. Without `create`, an SQLite file has to exist."""
    address = parse_address(address)
    check_namespace(namespace)
    if not create and address.kind == "sqlite" and not Path(address.target).is_file():
        raise CacheError(f"there is no cache at {address}: check the path")
    return resolve_name(STORES[address.kind])(address, namespace)
