"""Where a cache is, as users write it, and how to name it without its credentials."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from amortilp.errors import InputError

DEFAULT_NAMESPACE = "default"

_SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_SCHEMES = {
    "redis": "redis",
    "rediss": "rediss",
    "valkey": "redis",
    "valkeys": "rediss",
    "unix": "unix",
    "redis+unix": "unix",
}
_URL_OPTIONS = (
    "db",
    "username",
    "password",
    "socket_timeout",
    "socket_connect_timeout",
    "ssl_ca_certs",
    "ssl_certfile",
    "ssl_keyfile",
    "ssl_password",
    "ssl_cert_reqs",
    "ssl_check_hostname",
)
# Generated passwords hold @, /, ? and #, and people paste them as they are. So the credentials
# run up to the last @ before the options, where a URL parser would stop at the first of those.
_URL = re.compile(r"(?P<scheme>[\w+.-]+)://(?P<front>.*?)(?:\?(?P<options>\w+=.*))?", re.DOTALL)
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?(?:/\d*)?")
_NAMESPACE = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_FORMS = "redis://HOST:PORT, rediss://HOST:PORT, unix:///SOCKET, FILE.sqlite or memory"


@dataclass(frozen=True, repr=False)
class Address:
    """A checked address. It prints without credentials, so it is safe as a task's argument."""

    kind: str
    """Its row in the table of stores."""
    shown: str
    target: str
    """An absolute path, or a URL with its credentials. Never print it."""

    def __str__(self) -> str:
        return self.shown

    def __repr__(self) -> str:
        return f"Address({self.shown!r})"

    @property
    def is_machine_local(self) -> bool:
        """Whether it would name something else, or nothing, on another machine."""
        local = r"unix://|\w+://(\*\*\*@)?(localhost|127(\.\d+){3}|\[::1\])([:/]|$)"
        return self.kind != "redis" or re.match(local, self.shown) is not None


AnyAddress = str | os.PathLike[str] | Address


def parse_address(address: AnyAddress) -> Address:
    """Check how an address is written, without opening it."""
    if isinstance(address, Address):
        return address
    if not isinstance(address, str | os.PathLike):
        raise InputError(f"a {type(address).__name__} does not name a cache: use {_FORMS}")
    text = os.fspath(address).strip()
    if text == "memory":
        return Address("memory", text, text)
    if url := _URL.fullmatch(text):
        return _parse_url(url["scheme"].lower(), url["front"], url["options"])
    if text.lower().endswith(_SQLITE_SUFFIXES):
        return Address("sqlite", text, str(Path(text).expanduser().absolute()))
    # A mistyped URL may hold a password anywhere, so only a plain name is repeated.
    given = repr(text) if re.fullmatch(r"[\w./~ -]*(:\d+)?", text) else "the address given"
    raise InputError(f"{given} does not name a cache: use {_FORMS}")


def check_namespace(namespace: str) -> None:
    """Refuse a name that could reach another namespace's keys, or choose a cluster slot."""
    if not isinstance(namespace, str) or not _NAMESPACE.fullmatch(namespace):
        raise InputError(
            f"cannot use the namespace {namespace!r}: write 1 to 64 letters, digits, _, . or -"
        )


def _parse_url(given_scheme: str, front: str, options: str | None) -> Address:
    scheme = _SCHEMES.get(given_scheme)
    if scheme is None:
        raise InputError(f"a cache cannot be kept at a {given_scheme}:// URL: use {_FORMS}")
    credentials, _, place = ("", "", front) if front.startswith("/") else front.rpartition("@")
    if not (place.startswith("/") if scheme == "unix" else _HOST.fullmatch(place)):
        form = "/SOCKET" if scheme == "unix" else "HOST[:PORT][/DB]"
        raise InputError(
            f"the cache's URL is malformed: write {given_scheme}://[[USER]:PASSWORD@]{form}"
        )
    user, colon, password = credentials.partition(":")
    if not colon:  # As redis-cli reads it: a single word is the password.
        user, password = "", user
    login = f"{_escaped(user)}:{_escaped(password)}@" if credentials else ""
    query = f"?{_checked_options(options)}" if options else ""
    shown = f"{scheme}://{'***@' if credentials else ''}{place}"
    return Address("redis", shown, f"{scheme}://{login}{place}{query}")


def _checked_options(options: str) -> str:
    pairs = [option.partition("=") for option in options.split("&")]
    if any(name not in _URL_OPTIONS for name, _, _ in pairs):
        # Not named, since it may be the tail of a password that holds an &.
        raise InputError(
            f"the cache's URL has an unknown option: choose from {', '.join(_URL_OPTIONS)}"
        )
    return "&".join(f"{name}={_escaped(value)}" for name, _, value in pairs)


def _escaped(text: str) -> str:
    return quote(unquote(text), safe="")
