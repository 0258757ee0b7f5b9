"""Keeps the credentials in addresses out of messages, reports and manifests."""

import re

# A password may hold an unescaped "@" or "/", so it is taken to end at the last "@".
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^\s/:@]*:(?!//)(?P<password>\S*)@")
# Azure and Oracle write container@account, which is no secret and tells two inputs apart.
_TOKEN = re.compile(
    r"(?<=://)(?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://)(?<!az://)(?<!oci://)[^\s/]+@"
)
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\"/]*=[^\s'\"]*")


def redact(text: str, url: str = "") -> str:
    """The text without the user, password or query of any URL in it.

    A library that fails to parse `url` may quote pieces of its password, so those go too.
    """
    text = _QUERY.sub(r"\1***", _TOKEN.sub("***@", _USER_AND_PASSWORD.sub("***@", text)))
    for login in _USER_AND_PASSWORD.finditer(url):
        for piece in filter(None, re.split("[/@:?#]", login["password"])):
            text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", text, flags=re.IGNORECASE)
    return text
