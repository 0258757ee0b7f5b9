"""What a worker costs Redis, and from that how many workers one Redis can serve.

    python benchmarks/redis_cost.py CORPUS [--rows N]

One worker solves the start of the corpus against an empty server on loopback, which this script
starts. Every time is CPU time, the server's own or the worker's.
"""

import argparse
import math
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from amortilp.cache.index import Index
from amortilp.cache.shared import open_cache
from amortilp.cache.stores.table import open_store
from amortilp.cache.upkeep.scanning import class_sizes
from amortilp.corpus.reader import read_corpus
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.model.structure import definition_of

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from pruning import rows_of

from servers import RedisServer

LOAD = 0.5
"""The share of the server's one core that the workers may take."""
READERS = 10


def spent(client, work):
    """The CPU seconds that `work` takes of the server, and of this process."""

    def clocks():
        info = client.info("cpu")
        return info["used_cpu_sys"] + info["used_cpu_user"], time.process_time()

    before = clocks()
    work()
    return [after - start for after, start in zip(clocks(), before, strict=True)]


def solve(batches, scheme, cache):
    with Engine(Options(scheme=scheme, solver="highs"), open_cache(cache)) as engine:
        for batch in batches:
            engine.answer(batch)


def load_everything(url, classes):
    """As each of several other workers would."""
    for _ in range(READERS):
        with closing(open_cache(url)) as cache:
            updates = cache.fetch([(each, None) for each in classes])
        for each, update in zip(classes, updates, strict=True):
            Index(each).extend(update.entries)


def workers_served(server_share, entries_a_second, read_seconds):
    """Solves `W·share + W²·rate·read = LOAD`: every worker reads every other's entries."""
    fan_out = entries_a_second * read_seconds
    return 2 * LOAD / (server_share + math.sqrt(server_share**2 + 4 * fan_out * LOAD))


def measure(server, client, batches, scheme):
    solve(rows_of(batches, 0, 300), scheme, "memory")  # Loads the compiled code.
    client.flushall()
    empty = client.info("memory")["used_memory"]
    redis_seconds, seconds = spent(client, lambda: solve(batches, scheme, server.url))
    with closing(open_store(server.url)) as store:
        entries = sum(class_sizes(store).values())
    size = client.info("memory")["used_memory"] - empty
    return sum(map(len, batches)), seconds, redis_seconds, entries, size


def main(corpus, rows, server, client):
    batches = list(read_corpus(corpus))
    runs = {
        "auto": measure(server, client, batches, "auto"),
        "margin": measure(server, client, list(rows_of(batches, 0, rows)), "margin"),
    }
    *_, entries, size = runs["margin"]
    definitions = (definition_of(each) for batch in batches for each in batch.structures)
    classes = {each.equivalence_class.key: each.equivalence_class for each in definitions}
    loading = spent(client, lambda: load_everything(server.url, list(classes.values())))
    read, load = (seconds / READERS / entries for seconds in loading)

    batch_rows = max(map(len, batches))
    print(
        f"| Scheme | Instances | Entries | Worker, a batch of {batch_rows:,} | Redis, a batch "
        "| Workers that one Redis serves |\n|---|---|---|---|---|---|"
    )
    for scheme, (count, seconds, redis_seconds, published, _) in runs.items():
        served = workers_served(redis_seconds / seconds, published / seconds, read)
        worker, redis = (1e3 * each * batch_rows / count for each in (seconds, redis_seconds))
        print(
            f"| `{scheme}` | {count:,} | {published:,} | {worker:,.0f} ms | {redis:.2f} ms "
            f"| {served:,.0f} |"
        )
    print(
        f"\nAn entry takes {size / entries:.0f} bytes of Redis's memory, constraints included. "
        f"Reading it costs Redis {1e6 * read:.2f} µs and a worker {1e6 * load:.1f} µs."
    )
    tenth = 0.1 * runs["margin"][1] / (entries * load)
    print(f"Under margin, {tenth:,.0f} workers spend a tenth of their time on others' entries.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus")
    parser.add_argument("--rows", type=int, default=50_000, help="instances to solve under margin")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # With few housekeeping ticks, the server's CPU time is the worker's doing.
        server = RedisServer(Path(folder), "--hz", 1)
        try:
            with server.client() as client:
                main(arguments.corpus, arguments.rows, server, client)
        finally:
            server.kill()
