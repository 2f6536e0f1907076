"""Loops that numba compiles, and keeps on disk.

Its cache notices an edit only in the loop's own file, so a loop's helpers belong there too.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from types import FunctionType
from typing import Any, TypeVar, cast

Loop = TypeVar("Loop", bound=Callable[..., Any])


def _compile(function: Any, signature: object) -> Any:
    import numba

    # Processes that write to one cache file at once can mix up its signatures, so each has its own.
    name = f"{function.__name__}_{zlib.crc32(str(signature).encode()):x}"
    function = FunctionType(function.__code__, function.__globals__)
    function.__qualname__ = name
    options = {"nogil": True, "error_model": "numpy"}
    with suppress(Exception):  # a damaged cache can raise anything, and so can a read-only one
        return numba.njit([signature], cache=True, **options)(function)
    with suppress(Exception):
        numba.njit(cache=True)(function).recompile()  # which empties the cache's index
        return numba.njit([signature], cache=True, **options)(function)
    return numba.njit([signature], **options)(function)


def load_numba() -> None:
    """Ahead of its first use, which would otherwise wait for it."""
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()


@cache
def allow_in_loops(helper: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    # A helper makes no array, so it need not count references, which would be a third of its time.
    register_jitable(forceinline=True, _nrt=False)(helper)


def compiled(*helpers: Callable[..., Any]) -> Callable[[Loop], Loop]:
    """Compiled for each sort of arguments as it comes, so importing it does not load numba."""

    def decorate(function: Loop) -> Loop:
        made: list[Any] = []

        @wraps(function)
        def call(*arguments: object) -> Any:
            nonlocal made
            for version in made:
                try:
                    return version(*arguments)
                except TypeError:  # it is for other arguments, and saying so is slow
                    made = [*(other for other in made if other is not version), version]
            import numba

            for helper in helpers:
                allow_in_loops(helper)
            made = [version := _compile(function, tuple(map(numba.typeof, arguments))), *made]
            return version(*arguments)

        return cast(Loop, call)

    return decorate
