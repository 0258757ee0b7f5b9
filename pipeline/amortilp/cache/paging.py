"""Reading long lists in pieces, since a server serves nobody else while it copies one out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from amortilp.cache.entry import record_size
from amortilp.cache.stores.store import Span, Store
from amortilp.model.canonical import EquivalenceClass

PAGE_BYTES = 1 << 20
ROUND_TRIP_BYTES = 8 << 20


class Page(NamedTuple):
    span: Span
    size: int


def pages_of(equivalence_class: EquivalenceClass, start: int, stop: int) -> Iterator[Page]:
    size = record_size(equivalence_class.n_vars)
    step = max(1, PAGE_BYTES // size)
    for first in range(start, stop, step):
        last = min(first + step, stop)
        yield Page(Span(equivalence_class.key, first, last), (last - first) * size)


def read_pages(store: Store, pages: Iterable[Page]) -> Iterator[list[bytes]]:
    """The records of each page, with as many pages in a round trip as fit."""
    spans: list[Span] = []
    size = 0
    for page in pages:
        spans.append(page.span)
        size += page.size
        if size >= ROUND_TRIP_BYTES:
            yield from store.read(spans)
            spans, size = [], 0
    if spans:
        yield from store.read(spans)
