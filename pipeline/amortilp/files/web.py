"""Files on a web server, where a folder is an index page that gives no size and no date."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, unquote, urlsplit

from amortilp.errors import InputError
from amortilp.files.listing import UNKNOWN, Status, is_hidden
from amortilp.files.redaction import redact
from amortilp.files.remote import RemotePath

# Index pages also link to their parent, and to themselves in other orders.
_ENTRY = re.compile(r"(?:\./)?([^/?#:]+/?)")
_DEEPEST = 32


class WebPath(RemotePath):
    def names(self) -> list[str]:
        return [link.rstrip("/") for link in self._links()]

    def files(self) -> dict[str, Status]:
        names = self._walk(_DEEPEST) if self.exists() else []
        with ThreadPoolExecutor(16) as pool:
            return dict(zip(names, pool.map(self._status_of, names), strict=True))

    def _walk(self, depth: int) -> list[str]:
        if not depth:
            raise InputError(f"{redact(self._url)} is too deep: its folders go round in a circle")
        names = []
        for link in filter(lambda link: not is_hidden(link), self._links()):
            if link.endswith("/"):
                names += [link + name for name in self._below(link[:-1])._walk(depth - 1)]
            else:
                names.append(link)
        return names

    def _links(self) -> set[str]:
        """The names in the folder. Those of folders end in a slash."""
        links = self._ask(lambda fs, url: fs.ls(f"{url}/", detail=False))
        entries = (_ENTRY.fullmatch(link.removeprefix(f"{self._url}/")) for link in links)
        return {unquote(entry[1]) for entry in entries if entry} - {"./", "../"}

    def _below(self, name: str) -> "WebPath":
        return WebPath(f"{self._url}/{quote(name)}")

    def _status_of(self, name: str) -> Status:
        try:
            return self._below(name).status()
        except FileNotFoundError:
            return UNKNOWN

    def _kind(self) -> str | None:
        try:
            info = self._ask(lambda fs, url: fs.info(url))
        except FileNotFoundError:
            return None
        # Servers send whoever asks for a folder on to its name with a slash.
        is_index = info.get("mimetype") == "text/html" and urlsplit(info["url"]).path.endswith("/")
        return "directory" if is_index else "file"
