"""The one way this package compiles a function with Numba, and the cache of its machine code."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TextIO, TypeVar, cast

import llvmlite.binding
import numba
import numba.extending
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in LLVM's "fast" but the promise that no value is NaN or infinite: depth holds both.
_ARITHMETIC = {"contract", "reassoc", "arcp", "nsz"}

COMPILING = (
    "face_detection_situated: compiling for this processor, which can take half a minute; "
    "later runs use the cache"
)

intrinsic: Callable[[Any], Callable[..., Any]] = numba.extending.intrinsic


@cache
def _fingerprint() -> str:
    """Return a digest of all that machine code depends on: the package's source and the compiler.

    Numba alone watches only a kernel's own file, and would miss a constant or an inlined function
    that has changed in another.
    """
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("[!.]*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Numba's cache files with a checksum. A damaged or outdated entry is a miss."""

    @staticmethod
    def _checksum(key: Any, code: bytes) -> bytes:
        return hashlib.sha256(f"{_fingerprint()} {key}".encode() + code).digest()

    def _load_index(self) -> Any:
        with suppress(Exception):  # a damaged pickle can raise anything
            return dict(super()._load_index())
        return {}

    def load(self, key: Any) -> Any:
        with suppress(Exception):
            checksum, code = super().load(key)
            if checksum == self._checksum(key, code):
                return pickle.loads(code)
        return None

    def save(self, key: Any, data: Any) -> None:
        code = dumps(data)
        super().save(key, (self._checksum(key, code), code))


def _pack_source_away(library: Any) -> None:
    """Keep a loaded kernel's LLVM module as bitcode, which is a tenth of its size.

    It is needed only if another kernel that calls this one has to be compiled.
    """
    module, library._shared_module = library._shared_module, None
    library._get_module_for_linking = partial(llvmlite.binding.parse_bitcode, module.as_bitcode())
    module.close()


class _Cache(FunctionCache):  # type: ignore[misc]
    """A cache whose faults cost a compilation, never the run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, _fingerprint())

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first loads the whole compiler and SciPy's BLAS, which cost a third of
        # a second and 40 MB. Finished machine code needs only the runtime.
        rtsys.initialize(context)
        if result := self._load_overload(signature, context):
            _pack_source_away(result.library)
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # the disk is full or read-only
            super().save_overload(signature, result)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba tells it of each function that is compiled, but of none that comes from the cache."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._said = stream, False

    def on_start(self, _: Any) -> None:
        if not self._said:
            self._said = True
            print(COMPILING, file=self._stream, flush=True)

    def on_end(self, _: Any) -> None:
        pass


def announce_compiling(stream: TextIO | None = None) -> None:
    """Have this process say so, once, if it has to compile. By default it uses standard error."""
    event.register("numba:compile", _Announcer(stream or sys.stderr))


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the machine code on disk."""
    compiled = numba.njit(
        error_model="numpy", fastmath=_ARITHMETIC, no_cfunc_wrapper=True, nogil=True
    )(function)
    with suppress(RuntimeError):  # no folder can be written, as on a read-only robot
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Make `function` a part of each kernel that calls it. It cannot be called from Python."""
    return cast(Function, numba.njit(inline="always")(function))
