"""Decorators for the hot loops: compiled by numba on first use and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

unsigned: Any = numba.uint64
"""Wraps an index in an innermost loop, so that compiled code does not test if it is negative."""


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, which spares it all reference counting."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays."""
    return _compile(function, _nrt=True)


def _compile(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # If no folder is writable, each process compiles for itself.
        compiled._cache = _PackageCache(function)
    return cast(Function, compiled)


class _PackageCache(FunctionCache):
    """A cache that goes stale when any source file of the package changes.

    numba's own watches only the kernel's file, so after an upgrade a kernel could keep running
    the old code of another that it calls, or an old constant.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its whole compiler, which takes longer than a short job's work.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the next process a compilation, no more.
            super().save_overload(sig, data)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _package_digest()


@cache
def _package_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()
