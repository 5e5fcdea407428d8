"""The one way this package compiles a function with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in LLVM's "fast" but the promise that no value is NaN or infinite: depth holds both.
_ARITHMETIC = {"contract", "reassoc", "arcp", "nsz"}

intrinsic: Callable[[Any], Callable[..., Any]] = numba.extending.intrinsic


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the machine code on disk.

    The cache notices changes to the function's own file only, so a kernel calls no kernel from
    another file.
    """
    options = {
        "error_model": "numpy",
        "fastmath": _ARITHMETIC,
        "no_cfunc_wrapper": True,
        "nogil": True,
    }
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder can be written, as on a read-only robot
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """Make `function` a part of each kernel that calls it. It cannot be called from Python."""
    return cast(Function, numba.njit(inline="always")(function))
