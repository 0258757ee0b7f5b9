"""The cache as an engine sees it: entries and diagrams, and no failure that reaches the job."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from amortilp.cache.diagrams import Compiled, decode_diagram, encode_diagram
from amortilp.cache.entry import Entry, decode, encode, record_size
from amortilp.cache.outage import Outage
from amortilp.cache.paging import pages_of, read_pages
from amortilp.cache.stores.address import (
    DEFAULT_NAMESPACE,
    AnyAddress,
    check_namespace,
    parse_address,
)
from amortilp.cache.stores.store import Addition, Cursor, Store, WriteRefusedError
from amortilp.cache.stores.table import open_store
from amortilp.errors import CacheError
from amortilp.model.canonical import EquivalenceClass

FETCH_BYTES_A_CLASS = 64 << 20
BUFFER_BYTES = 8 << 20
CLAIM_SECONDS = 5.0
"""How long others leave a class to the worker that is compiling it, which may have died."""

log = logging.getLogger("amortilp")


@dataclass(frozen=True)
class Update:
    """What a class has gained since a cursor."""

    entries: list[Entry]
    cursor: Cursor | None
    reset: bool
    """The class was pruned, cleared or evicted: drop the local copy and take these entries."""


def open_cache(
    address: AnyAddress, namespace: str = DEFAULT_NAMESPACE, *, required: bool = True
) -> "SharedCache":
    """Open a cache. If it is not `required`, one that is away is used once it comes back.

    Raises:
        InputError: The address or the namespace is malformed.
        CacheError: A required cache is unreachable, or of a newer format.
    """
    address = parse_address(address)
    check_namespace(namespace)
    store = open_store(address, namespace) if required else None
    return SharedCache(
        str(address), lambda: open_store(address, namespace), store, address.kind != "memory"
    )


class SharedCache:
    """Never raises: while its store fails it finds nothing, and keeps new entries for later."""

    def __init__(
        self, name: str, reopen: Callable[[], Store], store: Store | None, outlives_run: bool = True
    ) -> None:
        self.outlives_run = outlives_run
        self._name = name
        self._reopen = reopen
        self._store = store
        self._buffer: dict[str, tuple[EquivalenceClass, list[bytes]]] = {}
        self._buffered_bytes = 0
        self._warned_of_damage = False
        self._away = Outage("solving without it", f"the cache {name} is in use again")
        self._refusing = Outage(
            "new entries are not shared", f"the cache {name} takes new entries again"
        )

    def fetch(self, wanted: Sequence[tuple[EquivalenceClass, Cursor | None]]) -> list[Update]:
        """What is new in each class since its cursor; None stands for the beginning."""
        if wanted and self._away.allows_attempt():
            with self._attempt(writing=False):
                return self._fetch(self._connected(), wanted)
        return [Update([], cursor, reset=False) for _, cursor in wanted]

    def publish(self, equivalence_class: EquivalenceClass, entry: Entry) -> None:
        """Buffer an entry until `flush`."""
        if self._buffered_bytes >= BUFFER_BYTES:
            self.flush()
        if self._buffered_bytes < BUFFER_BYTES:
            key = equivalence_class.key
            record = encode(key, entry)
            if key not in self._buffer:
                self._buffer[key] = (equivalence_class, [])
                # The buffer keeps the class alive, which counts where each has a single entry.
                self._buffered_bytes += sum(array.nbytes for array in equivalence_class.rows)
            self._buffer[key][1].append(record)
            self._buffered_bytes += len(record)

    def retract(self, equivalence_class: EquivalenceClass, entry: Entry) -> None:
        """Take a wrong entry out. If the store will not, the next reader finds it wrong again."""
        if self._may_write():
            with self._attempt(writing=True):
                key = equivalence_class.key
                self._connected().remove(key, [encode(key, entry)])

    def flush(self) -> None:
        if self._buffer and self._may_write():
            self._write()

    def fetch_diagram(self, equivalence_class: EquivalenceClass) -> Compiled | None:
        """What came of compiling a class, if anyone has. A damaged record is as good as none."""
        record = None
        if self._away.allows_attempt():
            with self._attempt(writing=False):
                record = self._connected().diagram(equivalence_class.key)
        if record is None:
            return None
        if decoded := decode_diagram(equivalence_class.key, record):
            compiled = decoded[0]
            if not compiled.diagram or len(compiled.diagram.order) == equivalence_class.n_vars:
                return compiled
        self._warn_of_damage("diagrams")
        return None

    def claim(self, equivalence_class: EquivalenceClass) -> bool:
        """Whether this worker should compile a class: it should, unless another is known to be."""
        if self._may_write():
            with self._attempt(writing=True):
                return self._connected().claim(equivalence_class.key, CLAIM_SECONDS)
        return True

    def publish_diagram(self, equivalence_class: EquivalenceClass, compiled: Compiled) -> None:
        if self._may_write():
            with self._attempt(writing=True):
                record = encode_diagram(equivalence_class, compiled)
                self._connected().put_diagram(equivalence_class.key, record)

    def close(self) -> None:
        """Flush, with a last try even if the store was failing, and disconnect."""
        if self._buffer:
            self._write()
        self._disconnect()

    def _fetch(
        self, store: Store, wanted: Sequence[tuple[EquivalenceClass, Cursor | None]]
    ) -> list[Update]:
        ends = store.ends([equivalence_class.key for equivalence_class, _ in wanted])
        updates, pages, owners = [], [], []
        for (equivalence_class, cursor), end in zip(wanted, ends, strict=True):
            start = _position_to_resume(cursor, end)
            update = Update([], end, reset=cursor is not None and start is None)
            updates.append(update)
            if end is not None and start != end.position:
                most = max(1, FETCH_BYTES_A_CLASS // record_size(equivalence_class.n_vars))
                start = max(start or 0, end.position - most)
                for page in pages_of(equivalence_class, start, end.position):
                    pages.append(page)
                    owners.append((equivalence_class, update))
        for (equivalence_class, update), records in zip(
            owners, read_pages(store, pages), strict=True
        ):
            entries = [entry for entry in decode(equivalence_class, records) if entry is not None]
            update.entries.extend(entries)
            if len(entries) < len(records):
                self._warn_of_damage("entries")
        return updates

    def _may_write(self) -> bool:
        return self._away.allows_attempt() and self._refusing.allows_attempt()

    def _write(self) -> None:
        with self._attempt(writing=True):
            self._connected().append([Addition(*each) for each in self._buffer.values()])
            self._buffer, self._buffered_bytes = {}, 0

    @contextmanager
    def _attempt(self, *, writing: bool) -> Iterator[None]:
        """Swallow a store's failure, and keep track of outages."""
        started = time.monotonic()
        try:
            yield
        except CacheError as error:
            if writing and isinstance(error, WriteRefusedError):
                self._refusing.fail(error, started)
            else:
                self._away.fail(error, started)
                self._disconnect()
        else:
            self._away.end()
            if writing:
                self._refusing.end()

    def _connected(self) -> Store:
        # Opening anew checks the format again, and finds a cluster's present nodes.
        if self._store is None:
            self._store = self._reopen()
        return self._store

    def _disconnect(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def _warn_of_damage(self, what: str) -> None:
        if not self._warned_of_damage:
            self._warned_of_damage = True
            log.warning(
                "the cache %s holds damaged %s, which are ignored; `amortilp prune` removes them",
                self._name,
                what,
            )


def _position_to_resume(cursor: Cursor | None, end: Cursor | None) -> int | None:
    """Where to go on reading, or None if the list is not the one that the cursor points into."""
    if cursor and end and cursor.generation == end.generation and cursor.position <= end.position:
        return cursor.position
    return None
