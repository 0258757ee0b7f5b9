"""Decorators for the hot loops: compiled by numba on first use and cached on disk."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, which spares it all reference counting."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays."""
    return _compile(function, _nrt=True)


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        compiled._cache = _FolderCache(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, compiled)
    return cast(Function, compiled)


class _FolderCache(FunctionCache):
    """A cache that goes stale when any source file beside the kernel changes.

    numba's own watches only the kernel's file, so after an upgrade a kernel could keep running
    the old code of another that it calls. Kernels call only kernels of their own folder.
    """

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        folder = Path(self._py_func.__code__.co_filename).parent
        return super()._index_key(signature, codegen), _last_change(folder)


@cache
def _last_change(folder: Path) -> int:
    return max((path.stat().st_mtime_ns for path in folder.glob("*.py")), default=0)
