"""Compiling a function only as a part of the kernels that call it.

Numba optimises each function together with everything below it, and makes machine code of the lot.
For a function that Python never calls, that work is thrown away and done again by every caller.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites

from epident.kernels.indices import PlainIndices


class _Part(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Keep the code for callers to link, and leave none of it to be made into machine code."""
        self._shared_module = self._final_module.clone()
        for shared, own in zip(
            self._shared_module.functions, self._final_module.functions, strict=True
        ):
            if not own.is_declaration:
                shared.linkage, own.linkage = "linkonce_odr", "internal"
        passes = binding.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class PartCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.add_pass_after(PlainIndices, NopythonRewrites)
        pipeline.finalize()
        return [pipeline]


def _plain(kind: Any) -> Any:
    if isinstance(kind, (types.Tuple, types.UniTuple)):
        return types.Tuple([_plain(part) for part in kind])
    return types.unliteral(kind)


def compile_once_for_all_constants(dispatcher: Any) -> None:
    """Numba would compile the function anew for each constant that a caller passes."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: resolve(tuple(map(_plain, kinds)), named)
