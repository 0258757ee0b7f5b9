import pytest

from amortilp.cache.stores.address import check_namespace, parse_address
from amortilp.errors import InputError


@pytest.mark.parametrize(
    ("address", "kind", "shown", "is_local"),
    [
        ("memory", "memory", "memory", True),
        ("runs/a@b.sqlite", "sqlite", "runs/a@b.sqlite", True),
        ("redis://cache:6379/2", "redis", "redis://cache:6379/2", False),
        ("REDIS://localhost\n", "redis", "redis://localhost", True),
        ("valkeys://me:secret@[::1]:1", "redis", "rediss://***@[::1]:1", True),
        ("redis://secret@cache", "redis", "redis://***@cache", False),
        ("redis://:1/secret@secret#?secret@cache", "redis", "redis://***@cache", False),
        ("redis://cache?db=1&password=a@secret", "redis", "redis://cache", False),
        ("unix://:secret@/run/r.sock?db=3", "redis", "unix://***@/run/r.sock", True),
        ("unix:///run/redis@1.sock", "redis", "unix:///run/redis@1.sock", True),
    ],
)
def test_an_address_is_named_without_its_credentials(address, kind, shown, is_local):
    parsed = parse_address(address)
    assert (parsed.kind, str(parsed), parsed.is_machine_local) == (kind, shown, is_local)
    assert "secret" not in f"{parsed} {parsed!r}"


@pytest.mark.parametrize(
    "address",
    [
        "",
        "memroy",
        "localhost:6379",
        ":secret@cache:6379",
        "redis:/:secret@cache",
        "redis://me:secret",
        "redis://:secret@",
        "redis://:secret@cache:port",
        "redis://cache?password=a&secret",
        "redis://cache?decode_responses=true",
        "s3://key:secret@bucket/cache.sqlite",
        None,
    ],
)
def test_a_malformed_address_is_refused_without_repeating_a_password(address):
    with pytest.raises(InputError) as refusal:
        parse_address(address)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("namespace", ["", "*", "a:b", "{a}", "a b", "a\n", "x" * 65])
def test_a_namespace_cannot_reach_beyond_itself(namespace):
    with pytest.raises(InputError, match="namespace"):
        check_namespace(namespace)
