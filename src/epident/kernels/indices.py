"""In inner functions, only an index written as a negative constant counts from an array's end.

Numba would test the sign of every index, which costs the sampler about 7% of its time.
"""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass


def _unsigned(written: Any, taken: Any) -> Any:
    """The type as which to take an index."""
    if isinstance(taken, types.BaseTuple):
        return types.Tuple([_unsigned(*part) for part in zip(written, taken, strict=True)])
    is_variable = isinstance(taken, types.Integer) and not isinstance(written, types.Literal)
    return types.uintp if is_variable else taken


class PlainIndices(FunctionPass):  # type: ignore[misc]
    _name = "epident_plain_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for use, signature in list(state.calltypes.items()):
            is_indexing = isinstance(use, ir.SetItem) or getattr(use, "op", "") == "getitem"
            if is_indexing and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                index = _unsigned(state.typemap[use.index.name], index)
                del state.calltypes[use]
                state.calltypes[use] = signature.replace(args=(array, index, *value))
        return True


register_pass(mutates_CFG=False, analysis_only=False)(PlainIndices)
