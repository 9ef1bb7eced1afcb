"""Compilation with numba: on first use, cached, and with the same arithmetic on every CPU.

Compiled functions never allocate. Their callers pass buffers, which lets numba drop reference
counting, and that shortens both compilation and the loops. An index is never negative in them.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from ..errors import SettingError
from .source_hash import sources_hash

Function = TypeVar("Function", bound=Callable[..., Any])

#: Widens a gene's 32-bit field, so that a function is compiled for one integer type and not two.
as_int = cast(Callable[[Any], int], np.int64)

_OPTIONS = {
    "fastmath": False,  # it would fuse and reorder arithmetic, differently on each CPU
    "error_model": "numpy",  # a test for zero before each division stops vectorisation
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    import numba

    from .jit_pipeline import Pipeline

    if numba.config.DISABLE_JIT:
        raise SettingError("evotape's kernel runs only compiled; unset NUMBA_DISABLE_JIT")
    return numba.njit(pipeline_class=Pipeline, **_OPTIONS, **options)(function)


class _Compiled:
    """Stands for a function until it is needed, so that importing evotape skips numba."""

    def __init__(self, function: Callable[..., Any], inline: bool, nogil: bool = True) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._inline, self._nogil = inline, nogil

    def __call__(self, *arguments: Any) -> Any:
        return self._from_python(*arguments)

    @functools.cached_property
    def _from_python(self) -> Any:
        dispatcher = _dispatcher(self._function, nogil=self._nogil)
        with contextlib.suppress(RuntimeError):  # numba found no folder that it can write to
            dispatcher._cache = _cache_class()(self._function)
        return dispatcher

    @functools.cached_property
    def _from_compiled(self) -> Any:
        import numba

        dispatcher = _dispatcher(self._function, no_cpython_wrapper=True, forceinline=self._inline)
        # numba would compile the function again for each constant passed to it.
        template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda arguments, keywords: template(
            tuple(map(numba.types.unliteral, arguments)), keywords
        )
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        return self._from_compiled._numba_type_


class _Unchecked(functools.partial[Any]):
    """Goes straight to the machine code that suited its first arguments.

    It is a `partial` so that a call passes through no Python at all.
    """

    def __new__(cls, function: Callable[..., Any], nogil: bool) -> "_Unchecked":
        lazy, first_types = _Compiled(function, False, nogil), list[Any]()

        def enter(*arguments: Any) -> Any:
            import numba

            from .jit_pipeline import OBJECT

            hints = map(function.__annotations__.get, function.__code__.co_varnames)
            pairs = zip(hints, arguments, strict=False)
            types = tuple(OBJECT if hint is object else numba.typeof(each) for hint, each in pairs)
            first_types[:] = first_types or [types]
            if [types] != first_types:
                raise TypeError(f"{function.__name__} takes {first_types[0]}, and not {types}")
            entry_point = lazy._from_python.compile(types)
            if not numba.config.BOUNDSCHECK:
                self.__setstate__((entry_point, (), {}, None))  # type: ignore[attr-defined]
            return entry_point(*arguments)

        self = super().__new__(cls, enter)
        return self


class _OnStack:
    @functools.cached_property
    def _numba_type_(self) -> Any:
        from .jit_pipeline import on_stack_type

        return on_stack_type()


#: In compiled code, `on_stack(dtype)` is a zeroed record that lasts until the function returns.
#: numba takes a microsecond over each record that Python passes in, so this saves time too.
on_stack = cast(Callable[[np.dtype[Any]], Any], _OnStack())


def compiled(function: Function) -> Function:
    """Compile `function` when Python or other compiled code first calls it."""
    return cast(Function, _Compiled(function, inline=False))


def inlined(function: Function) -> Function:
    """As `compiled`, for the body of a hot loop."""
    return cast(Function, _Compiled(function, inline=True))


def unchecked(function: Function) -> Function:
    """As `compiled`, but numba's look at the types, which takes microseconds, happens only once.

    It is for kernel code that is called every generation, always with the same types and with
    contiguous arrays. NUMBA_BOUNDSCHECK=1 holds each call to that. Only Python can call it.
    """
    return cast(Function, _Unchecked(function, nogil=True))


def unchecked_and_brief(function: Function) -> Function:
    """As `unchecked`, for work that is over too soon to be worth letting other threads run.

    So it may also take a Python object as it is, by a parameter that is annotated as `object`.
    """
    return cast(Function, _Unchecked(function, nogil=False))


@functools.cache
def _cache_class() -> Any:
    import numba
    from numba.core import caching, config

    class SourceKeyedCache(caching.FunctionCache):  # type: ignore[misc]
        """Names each file after all that its machine code depends on.

        numba's own cache misses an edit to a helper in another file. It also numbers a function's
        versions in one index without a lock, so two processes can swap the code of two signatures.
        """

        def __init__(self, function: Callable[..., Any]) -> None:
            super().__init__(function)
            self._sources = sources_hash() + sources_hash(function.__module__)

        def load_overload(self, signature: Any, context: Any) -> Any:
            self._choose_file(signature, context.codegen())
            # numba would first import all that it can compile, which takes a third of a small run.
            with contextlib.suppress(OSError):
                try:
                    if loaded := self._load_overload(signature, context):
                        return loaded
                except (EOFError, pickle.UnpicklingError):  # a file that a power loss cut short
                    self.flush()
            logging.getLogger("evotape.compiling").info("compiling %s", self._name)
            return None

        def save_overload(self, signature: Any, result: Any) -> None:
            self._choose_file(signature, result.library.codegen)
            with contextlib.suppress(OSError):  # a full disk costs the next start, no more
                super().save_overload(signature, result)

        def _choose_file(self, signature: Any, codegen: Any) -> None:
            cpu = codegen.magic_tuple()  # its architecture, its model and its instruction sets
            key = repr((self._sources, signature, cpu, config.BOUNDSCHECK, numba.__version__))
            name = f"{self._impl.filename_base}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"
            self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, self._sources)

    return SourceKeyedCache
