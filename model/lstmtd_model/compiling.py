"""Loops that numba compiles, and keeps on disk.

Its cache notices an edit only in the loop's own file, so a loop's helpers belong there too.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled_for(*signatures: object) -> Callable[[Any], Any]:
    import numba

    def decorate(function: Any) -> Any:
        options = {"nogil": True, "error_model": "numpy"}
        with suppress(Exception):  # a damaged cache can raise anything, and so can a read-only one
            return numba.njit(list(signatures), cache=True, **options)(function)
        with suppress(Exception):
            numba.njit(cache=True)(function).recompile()  # which empties the cache's index
            return numba.njit(list(signatures), cache=True, **options)(function)
        return numba.njit(list(signatures), **options)(function)

    return decorate


@cache
def allow_in_loops(helper: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(forceinline=True)(helper)


def compiled(*helpers: Callable[..., Any]) -> Callable[[Loop], Loop]:
    """Compiled for the arguments of its first call, so that importing it does not load numba."""

    def decorate(function: Loop) -> Loop:
        made: list[Any] = []

        @wraps(function)
        def call(*arguments: object) -> Any:
            if not made:
                import numba

                for helper in helpers:
                    allow_in_loops(helper)
                made.append(compiled_for(tuple(map(numba.typeof, arguments)))(function))
            return made[0](*arguments)

        return cast(Loop, call)

    return decorate
