"""The one place that sets Numba's options and keeps its cache honest."""

import functools
import hashlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from epident.kernels.parts import PartCompiler, compile_once_for_all_constants

Function = TypeVar("Function", bound=Callable[..., Any])

_FOLDER = Path(__file__).parent
_KERNEL_IMPORT = re.compile(r"^from epident\.kernels\.([\w.]+) import", re.MULTILINE)


@functools.cache
def _source_hash(file: Path) -> str:
    """A hash of a kernel file and of every kernel file that it imports, however indirectly."""
    source = file.read_text(encoding="utf-8")
    modules = _KERNEL_IMPORT.findall(source)
    imported = [_source_hash(_FOLDER / f"{name.replace('.', '/')}.py") for name in modules]
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()


def _compile(function: Function, **options: Any) -> Function:
    # Numba names its cache after the function, and would not notice that a callee has changed.
    # Any function may be handed a reference, without importing what reads one.
    files = (Path(inspect.getfile(function)), _FOLDER / "references.py")
    function.__qualname__ += "_" + "".join(_source_hash(file)[:6] for file in files)
    # Only contraction: infinities carry meaning here, so the other fast-math flags are unsafe.
    compiler = numba.njit(
        cache=True,
        nogil=True,
        error_model="numpy",
        fastmath={"contract"},
        no_cfunc_wrapper=True,
        **options,
    )
    compiled = compiler(function)
    compile_once_for_all_constants(compiled)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that may allocate and return arrays."""
    return _compile(function)


def lean(function: Function) -> Function:
    """Compile a function that neither allocates nor returns arrays.

    It counts no references, so passing it bundles of arrays costs next to nothing.
    """
    return _compile(function, _nrt=False)


def inner(function: Function) -> Function:
    """Compile a `lean` function that only other kernels call, which is far quicker to compile."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, pipeline_class=PartCompiler)


def inline(function: Function) -> Function:
    """Compile a small `inner` function into each of its callers."""
    return _compile(
        function, _nrt=False, no_cpython_wrapper=True, pipeline_class=PartCompiler, forceinline=True
    )
