"""Redis as people run it. Each set-up goes through every command that the store has."""

import tempfile
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from amortilp.cache.shared import open_cache
from amortilp.cache.stores.store import Addition, Span
from amortilp.cache.stores.table import open_store
from amortilp.errors import CacheError
from cache_samples import labelling_class, random_entries
from servers import make_certificate, redis_cluster, wait_until

CLASS = labelling_class()
PASSWORD = "s3cret/@:#?+word"
ROOT = Path(__file__).parents[3]


def exercise(url):
    with closing(open_store(url)) as store:
        store.append([Addition(CLASS, [b"0", b"1", b"2"])])
        assert store.replace(CLASS.key, *store.ends([CLASS.key]), [b"1", b"2"])
        store.remove(CLASS.key, [b"1"])
        assert store.read([Span(CLASS.key, 0, 9)]) == [[b"2"]]
        assert store.constraints(CLASS.key) == CLASS.to_bytes()
        store.delete(store.class_keys())
        assert store.ends([CLASS.key]) == [None]
        assert store.claim(CLASS.key, 60)
        store.put_diagram(CLASS.key, b"diagram")
        assert store.diagram(CLASS.key) == b"diagram"
        store.delete_diagrams(store.diagram_keys())
        assert store.diagram(CLASS.key) is None


def refusal_of(url):
    with pytest.raises(CacheError) as refusal:
        exercise(url)
    text = "".join(traceback.format_exception(refusal.value, limit=0))
    assert "s3cret" not in text and "alice" not in text
    return text


def documented_acl_user():
    (rule,) = [
        line.split()[2:]
        for line in (ROOT / "docs/reference/cache.md").read_text().splitlines()
        if line.startswith("ACL SETUSER")
    ]
    return ["--user", "alice", *(word.replace("PASSWORD", PASSWORD) for word in rule[1:])]


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


def test_a_password_works_as_pasted_or_escaped(start_redis):
    address = f"127.0.0.1:{start_redis('--requirepass', PASSWORD).port}"
    exercise(f"redis://:{PASSWORD}@{address}")
    exercise(f"redis://:{quote(PASSWORD, safe='')}@{address}/3")
    exercise(f"valkey://{address}?password={PASSWORD}")
    assert "refused the login" in refusal_of(f"redis://:s3cret@{address}")
    assert "refused the login" in refusal_of(f"redis://{address}")


def test_a_password_that_the_server_does_not_want_stays_out_of_the_message(redis_server):
    assert "refused the login" in refusal_of(f"redis://:s3cret@127.0.0.1:{redis_server.port}")


def test_the_documented_acl_rule_is_enough(start_redis):
    server = start_redis(*documented_acl_user(), "--user", "default", "off")
    exercise(f"redis://alice:{PASSWORD}@127.0.0.1:{server.port}/1")
    assert "refused the login" in refusal_of(f"redis://alice:s3cret@127.0.0.1:{server.port}")


def test_a_user_who_may_only_read_still_gains_from_the_cache(start_redis, caplog):
    server = start_redis("--user", "alice", "on", ">s3cret", "~amortilp:*", "+@read")
    first, second = random_entries(CLASS, 2)
    with closing(open_cache(server.url)) as cache:
        cache.publish(CLASS, first)
    with closing(open_cache(f"redis://alice:s3cret@127.0.0.1:{server.port}")) as cache:
        cache.publish(CLASS, second)
        cache.flush()
        assert len(cache.fetch([(CLASS, None)])[0].entries) == 1
    assert "denies this user" in caplog.text
    assert "alice" not in caplog.text and "s3cret" not in caplog.text


def test_tls_with_client_certificates(start_redis, certificate):
    pem, key = certificate
    files = ["--tls-cert-file", pem, "--tls-key-file", key, "--tls-ca-cert-file", pem]
    server = start_redis(*files, "--requirepass", "s3cret", port_option="--tls-port")
    address = f":s3cret@127.0.0.1:{server.port}"
    exercise(f"rediss://{address}?ssl_ca_certs={pem}&ssl_certfile={pem}&ssl_keyfile={key}")
    assert "ssl_ca_certs=FILE" in refusal_of(f"rediss://{address}")
    assert "rediss://" in refusal_of(f"redis://{address}")
    assert "need rediss://" in refusal_of(f"redis://{address}?ssl_ca_certs={pem}")


def test_a_unix_socket(start_redis):
    with tempfile.TemporaryDirectory() as folder:  # tmp_path is too long for a socket.
        start_redis("--unixsocket", f"{folder}/redis.sock", "--requirepass", "s3cret")
        wait_until(Path(folder, "redis.sock").exists, "the socket is there")
        exercise(f"unix://:s3cret@{folder}/redis.sock?db=2")
        assert "cannot reach" in refusal_of(f"unix://:s3cret@{folder}/absent.sock")


def test_a_cluster_with_an_acl_user_outlives_a_node(tmp_path, caplog):
    classes = [labelling_class(2, n_labels) for n_labels in range(2, 20)]
    with redis_cluster(tmp_path, *documented_acl_user()) as nodes:
        url = f"redis://alice:{PASSWORD}@127.0.0.1:{nodes[0].port}"
        exercise(url)
        with closing(open_store(url)) as store:
            store.append([Addition(each, [b"record"]) for each in classes])
        with closing(open_cache(url)) as cache:
            nodes[1].kill()
            assert not any(each.cursor for each in cache.fetch([(each, None) for each in classes]))
            nodes[1].start()
            wait_until(
                lambda: any(each.cursor for each in cache.fetch([(c, None) for c in classes])),
                "the cluster is back",
            )
    assert "cannot reach" in caplog.text and "in use again" in caplog.text
    assert "s3cret" not in caplog.text
