"""Passing a bundle of arrays by address.

Numba copies a NamedTuple field by field into every call, which for a hundred arrays costs more
than most kernels do and makes them slow to compile. `by_reference(bundle)` reads the same but is
one pointer. It lives only as long as the kernel that made it, which must be `lean`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

Bundle = TypeVar("Bundle")


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, bundle: Any) -> None:
        self.bundle = bundle
        super().__init__(f"&{bundle.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.bundle

    def field_type(self, name: str) -> Any:
        field = self.bundle[self.bundle.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.bundle).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


class _ReferenceFields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.field_type(name) if name in reference.bundle.fields else None


def _load_constant(builder: Any, address: Any) -> Any:
    """Tell LLVM that no store changes a bundle, so that it need not read the fields again."""
    kind = address.type.pointee
    if isinstance(kind, (ir.LiteralStructType, ir.ArrayType)):
        whole = kind(ir.Undefined)
        for k in range(len(kind)):
            part = _load_constant(builder, cgutils.gep_inbounds(builder, address, 0, k))
            whole = builder.insert_value(whole, part, k)
        return whole
    value = builder.load(address)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _read_field(_context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, reference.bundle.fields.index(name))
    if isinstance(reference.field_type(name), Reference):
        return address
    return _load_constant(builder, address)


def _take_address(_typing: Any, bundle: Any) -> Any:
    if not isinstance(bundle, types.BaseNamedTuple):  # None, for a part that the study lacks
        return bundle(bundle), lambda _context, _builder, _signature, arguments: arguments[0]

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        # Empty assembly hides where the address came from, so no read is moved before this store.
        address = cgutils.alloca_once_value(builder, arguments[0])
        hiding = ir.FunctionType(address.type, [address.type])
        return builder.asm(hiding, "", "=r,0,~{memory}", [address], side_effect=True)

    return Reference(bundle)(bundle), generate


register_model(Reference)(_ReferenceModel)
infer_getattr(_ReferenceFields)
lower_getattr_generic(Reference)(_read_field)
by_reference = cast(Callable[[Bundle], Bundle], intrinsic(_take_address))
