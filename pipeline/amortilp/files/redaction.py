"""Keeps the credentials in addresses out of messages, reports and manifests."""

import re

# A password may hold an unescaped "@" or "/", so it is taken to end at the last "@".
_USER_AND_PASSWORD = re.compile(r"(?<=://)(?:[^\s/:@]*:(?!//)\S*|[^\s/]+)@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\"]*=[^\s'\"]*")


def redact(text: str) -> str:
    """The text without the user, password or query of any URL in it."""
    return _QUERY.sub(r"\1***", _USER_AND_PASSWORD.sub("***@", text))
