"""A file or folder, on a local disk or at any fsspec URL.

Local paths do without fsspec, whose import would be a tenth of a short job.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from amortilp.errors import InputError
from amortilp.files.redaction import redact

TEMPORARY = "_tmp-"
_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "abfs", "abfss", "az", "oci", "oss", "memory"}
_VERSION_FIELDS = {"etag", "generation", "md5hash", "sha", "blob_id", "crc", "lastmodified"}
_VERSION_FIELDS |= {"last_modified", "last-modified", "mtime", "modify", "created", "date_time"}


@dataclass(frozen=True)
class File:
    """`name` is its path below the listed folder. `stamp` changes whenever the file does."""

    location: "Location"
    name: str
    size: int
    stamp: str


@dataclass(frozen=True, repr=False)
class Location:
    """`url` is an absolute path or a URL. Printing a location leaves out its credentials."""

    url: str

    @classmethod
    def of(cls, given: "str | os.PathLike[str] | Location") -> "Location":
        if isinstance(given, Location):
            return given
        text = os.fspath(given)
        if not text:
            raise InputError("a path is empty: give a folder or a URL")
        text = re.sub(r"^(file|local)://(localhost(?=/))?", "", text)
        if "://" in text:
            return cls(text if text.endswith("://") else text.rstrip("/"))
        if (scheme := text.partition(":/")[0]) != text and scheme in _OBJECT_STORES:
            raise InputError(redact(f"{text} lacks a slash: a URL starts with {scheme}://"))
        path = Path(os.path.expanduser(text))  # noqa: PTH111
        if os.path.isfile(path):  # noqa: PTH113
            # A link to a file keeps its own name and its own neighbours, such as `_structures`.
            return cls(os.path.realpath(path.parent)) / path.name
        return cls(os.path.realpath(path))

    def __str__(self) -> str:
        return redact(self.url)

    __repr__ = __str__

    def __truediv__(self, name: str) -> "Location":
        # In a chained URL, such as zip://folder::s3://bucket/a.zip, the path is the first link's.
        path, chain, rest = (self.url, "", "") if self.is_local else self.url.partition("::")
        return Location(f"{path}{'' if path.endswith('/') else '/'}{name}{chain}{rest}")

    @property
    def is_local(self) -> bool:
        return self.url.startswith("/")

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2].partition("?")[0]

    @property
    def parent(self) -> "Location":
        return Location(self.url.rpartition("/")[0] or "/")

    def contains(self, other: "Location") -> bool:
        return f"{other.url}/".startswith(f"{self.url.rstrip('/')}/")

    def shows(self, other: "Location") -> bool:
        """Whether readers of this folder, such as pandas, would take `other` for one of its own."""
        below = filter(None, other.url.removeprefix(self.url).split("/"))
        return self.contains(other) and not any(map(is_hidden, below))

    def exists(self) -> bool:
        if self.is_local:
            return Path(self.url).exists()
        with self._remote() as (fs, path):
            fs.invalidate_cache()
            return bool(fs.exists(path))

    def is_file(self) -> bool:
        if self.is_local:
            return Path(self.url).is_file()
        with self._remote() as (fs, path):
            return bool(fs.isfile(path))

    def names(self) -> list[str]:
        """What the folder holds directly; nothing if it is not there."""
        try:
            if self.is_local:
                return sorted(path.name for path in Path(self.url).iterdir())
            with self._remote() as (fs, path):
                fs.invalidate_cache()
                inside = {found.rstrip("/") for found in fs.ls(path, detail=False)} - {path}
                return sorted(found.rpartition("/")[2] for found in inside)
        except FileNotFoundError:
            return []

    def files(self) -> list[File]:
        """This file, or all below this folder but those under names that start with _ or a dot."""
        if self.is_file():
            return [self._file(self.name)]
        if self.is_local:
            return [(self / name)._file(name) for name in sorted(_walk(self.url))]
        with self._remote() as (fs, path):
            fs.invalidate_cache()
            found = fs.find(path, detail=True)
        named = {full.removeprefix(path).lstrip("/"): info for full, info in found.items()}
        return [
            File(self / name, name, info["size"] or 0, _remote_stamp(info))
            for name, info in sorted(named.items())
            if not any(map(is_hidden, name.split("/")))
        ]

    def open(self) -> IO[bytes]:
        if self.is_local:
            return Path(self.url).open("rb")
        with self._remote() as (fs, path):
            file = fs.open(path, "rb", block_size=4 << 20)
        with suppress(AttributeError):
            file.fs = fs  # An archive closes its files when nothing refers to it any more.
        return file

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def make_folder(self) -> None:
        if self.is_local:
            Path(self.url).mkdir(parents=True, exist_ok=True)
        elif not self._is_object:
            with self._remote() as (fs, path):
                fs.makedirs(path, exist_ok=True)

    def remove(self) -> None:
        """Remove the file, if it is there."""
        with suppress(FileNotFoundError):
            if self.is_local:
                Path(self.url).unlink()
                return
            with self._remote() as (fs, path):
                fs.rm_file(path)

    def write(self, data: bytes) -> None:
        with self.replacing() as file:
            file.write(data)

    @contextmanager
    def replacing(self) -> Iterator[IO[bytes]]:
        """A file to write, which appears here whole when the block ends, or not at all."""
        temporary = self.parent / f"{TEMPORARY}{os.urandom(6).hex()}-{self.name}.tmp"
        if self.is_local:
            try:
                with Path(temporary.url).open("xb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                Path(temporary.url).replace(self.url)
            finally:
                temporary.remove()
            return
        with tempfile.NamedTemporaryFile(prefix="amortilp-") as spool:
            yield spool
            spool.flush()
            self._upload(spool.name, temporary)

    def _upload(self, source: str, temporary: "Location") -> None:
        with self._remote() as (fs, path):
            if self._is_object:
                fs.put_file(source, path)
                return
            with temporary._remote() as (_, first):
                fs.put_file(source, first)
                fs.mv(first, path)

    @property
    def _is_object(self) -> bool:
        return self.url.partition("://")[0] in _OBJECT_STORES

    def _file(self, name: str) -> File:
        if not self.is_local:
            with self._remote() as (fs, path):
                fs.invalidate_cache()
                info = fs.info(path)
            return File(self, name, info["size"] or 0, _remote_stamp(info))
        try:
            stat = Path(self.url).stat()
        except OSError:  # Whoever opens it reports why.
            return File(self, name, 0, "")
        # Tools can set the time of modification back, but not the time of change.
        return File(
            self, name, stat.st_size, f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
        )

    @contextmanager
    def _remote(self) -> Iterator[tuple[Any, str]]:
        """The file system and the path in it. Each has errors of its own, which become OSError."""
        import fsspec

        try:
            opened = fsspec.url_to_fs(self.url)
        except (ImportError, ValueError) as error:
            raise InputError(redact(f"cannot use {self}: {error}")) from None
        try:
            yield opened
        except FileNotFoundError:
            raise FileNotFoundError(f"{self} does not exist") from None
        except Exception as error:
            raise OSError(redact(f"{self}: {error or type(error).__name__}")) from None


def is_hidden(name: str) -> bool:
    return name[:1] in "_."


def target_of(name: str) -> str | None:
    """The name that one of `replacing`'s temporary files was to get; None for any other file."""
    if name.startswith(TEMPORARY) and name.endswith(".tmp"):
        return name.removeprefix(TEMPORARY).removesuffix(".tmp").partition("-")[2]
    return None


def _walk(folder: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Follows links, but not round in circles."""
    real = os.path.realpath(folder)
    if real in above or not Path(real).exists():
        return
    for entry in list(os.scandir(folder)):
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in _walk(entry.path, above | {real}))
        elif entry.is_symlink() and not Path(entry.path).exists():
            # It may stand for a whole folder, on a disk that is not mounted.
            raise InputError(f"{entry.path} is a broken link: repair or remove it")
        else:
            yield entry.name


def _remote_stamp(info: dict[str, Any]) -> str:
    known = {key.lower(): str(value) for key, value in info.items()}
    versions = [known[key] for key in sorted(_VERSION_FIELDS & known.keys())]
    if not versions:  # Nothing shows whether the file has changed, so assume that it has.
        return os.urandom(8).hex()
    return hashlib.sha256(repr([info["size"], *versions]).encode()).hexdigest()[:32]
