"""Eight numbers handled as one, so that a kernel works on eight pairs at a time.

A `Lanes` value adds, multiplies and compares as a float does, and mixes freely with floats. LLVM
turns it into whatever vector instructions the processor has. Branches cannot differ between lanes,
so `where` takes their place. The functions here also take plain floats, and what each one means is
its Python body.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from epident.kernels.arrays import LANES

Lanes: TypeAlias = float
Mask: TypeAlias = bool


def where(mask: Mask, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return chosen if mask else otherwise


def lesser(a: Lanes, b: Lanes) -> Lanes:
    return a if a < b else b


def greater(a: Lanes, b: Lanes) -> Lanes:
    return a if a > b else b


def root(x: Lanes) -> Lanes:
    return math.sqrt(x)


def exponent_of(x: Lanes) -> Lanes:
    """The whole part of log2(x), for positive x."""
    return float(math.frexp(x)[1] - 1)


def rounded(x: Lanes) -> Lanes:
    return float(round(x))


def power_of_two(whole: Lanes) -> Lanes:
    """For whole numbers from -1022 to 1023."""
    return math.ldexp(1.0, int(whole))


def any_of(mask: Mask) -> bool:
    return mask


def total_of(x: Lanes) -> float:
    return x


def least_of(x: Lanes) -> float:
    return x


def spread(x: float) -> Lanes:
    """The same number in every lane."""
    return x


def pick(options: Lanes, codes: Lanes) -> Lanes:
    """In each lane, the lane of `options` that the code's lowest bits name."""
    return options


def read(array: Any, index: tuple[int, ...]) -> Lanes:
    """The LANES numbers from array[index] on, along the last axis. No bounds are checked."""
    return float(array[index])


def read_codes(array: Any, index: tuple[int, ...]) -> Lanes:
    """The same for bytes, as the bits that `pick` takes. The code for lane 0 is 0.0."""
    return float(array[index])


def write(array: Any, index: tuple[int, ...], x: Lanes) -> None:
    array[index] = x


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{element}x{LANES}")

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        kinds = types.Boolean if self.element == types.boolean else (types.Float, types.Integer)
        return Conversion.safe if isinstance(other, kinds) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if self.can_convert_from(context, other) else None


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


register_model(_Vector)(_VectorModel)
_NUMBERS, _FLAGS = _Vector(types.float64), _Vector(types.boolean)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


def _broadcast(context: Any, builder: Any, scalar: Any, vector: _Vector, value: Any) -> Any:
    empty = context.get_value_type(vector)(None)
    element = context.cast(builder, value, scalar, vector.element)
    first = builder.insert_element(empty, element, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))


lower_cast(types.Number, _Vector)(_broadcast)
lower_cast(types.Boolean, _Vector)(_broadcast)


def _define(function: Any, shape: str, emit: Callable[..., Any]) -> None:
    """Teach Numba a function. `shape` gives its result and then its arguments: n for numbers, m
    for a mask, and capitals for one plain number or flag."""
    plain = {"n": types.float64, "m": types.boolean, "N": types.float64, "M": types.boolean}
    wide = plain | {"n": _NUMBERS, "m": _FLAGS}
    is_ours = function.__module__ == __name__

    def generic(_self: Any, arguments: Any, _keywords: Any) -> Any:
        is_wide = function is spread or any(isinstance(one, _Vector) for one in arguments)
        if len(arguments) != len(shape) - 1 or not (is_wide or is_ours):
            return None
        result, *taken = ((wide if is_wide else plain)[letter] for letter in shape)
        return result(*taken)

    infer_global(function)(type("Template", (AbstractTemplate,), {"generic": generic}))
    pattern = [types.Any if is_ours else _Vector] * (len(shape) - 1)
    lower_builtin(function, *pattern)(lambda _c, builder, _s, values: emit(builder, *values))


def _like(value: Any, element: Any) -> Any:
    return ir.VectorType(element, LANES) if isinstance(value.type, ir.VectorType) else element


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        suffix = f"v{LANES}f64" if x.type == _DOUBLES else "f64"
        signature = ir.FunctionType(x.type, [x.type])
        called = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
        return builder.call(called, [x])

    return emit


def _emit_power_of_two(builder: Any, whole: Any) -> Any:
    # Adding 2 ** 52 leaves the biased exponent in the lowest bits.
    integers = _like(whole, ir.IntType(64))
    bits = builder.bitcast(builder.fadd(whole, whole.type(2.0**52 + 1023)), integers)
    return builder.bitcast(builder.shl(bits, integers(52)), whole.type)


def _emit_exponent(builder: Any, x: Any) -> Any:
    integers = _like(x, ir.IntType(64))
    biased = builder.lshr(builder.bitcast(x, integers), integers(52))
    exponent = builder.trunc(builder.sub(biased, integers(1023)), _like(x, ir.IntType(32)))
    return builder.sitofp(exponent, x.type)


def _emit_any(builder: Any, mask: Any) -> Any:
    bits = ir.IntType(getattr(mask.type, "count", 1))
    return builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0))


def _emit_lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    places = ir.VectorType(ir.IntType(32), len(order))(list(order))
    return builder.shuffle_vector(first, second, places)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            x = combine(builder, *(_shuffle(builder, x, x, range(k, k + half)) for k in (0, half)))
        return builder.extract_element(x, ir.IntType(32)(0))

    return emit


def _emit_pick(builder: Any, options: Any, codes: Any) -> Any:
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    if "+avx2" in features and "+avx512f" not in features:
        return _pick_by_halves(builder, options, codes)
    integers, picked = _like(codes, ir.IntType(64)), options
    whole = builder.and_(builder.bitcast(codes, integers), integers(LANES - 1))
    for lane in map(ir.IntType(32), range(LANES)):
        option = builder.extract_element(options, builder.extract_element(whole, lane))
        picked = builder.insert_element(picked, option, lane)
    return picked


def _pick_by_halves(builder: Any, options: Any, codes: Any) -> Any:
    """AVX2 can permute eight numbers only at 32 bits, and LLVM would go through memory."""
    eight, sixteen = (ir.VectorType(ir.IntType(32), count) for count in (LANES, 2 * LANES))
    signature = ir.FunctionType(eight, [eight, eight])
    permute = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx2.permd")
    options, codes = builder.bitcast(options, sixteen), builder.bitcast(codes, sixteen)
    order = (0, 1, 4, 5, 2, 3, 6, 7)  # its own inverse; with it, no shuffle crosses 128 bits
    codes = _shuffle(builder, codes, codes, [2 * lane for lane in order])
    low, high = (
        builder.call(permute, [_shuffle(builder, options, options, range(k, 2 * LANES, 2)), codes])
        for k in (0, 1)
    )
    joined = _shuffle(builder, low, high, [lane + k for lane in order for k in (0, LANES)])
    return builder.bitcast(joined, _DOUBLES)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


for _name, _emit in {
    "add": ir.IRBuilder.fadd,
    "sub": ir.IRBuilder.fsub,
    "mul": ir.IRBuilder.fmul,
    "truediv": ir.IRBuilder.fdiv,
}.items():
    _define(getattr(operator, _name), "nnn", _emit)
    _define(getattr(operator, f"i{_name}"), "nnn", _emit)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), "mnn", _comparison(_sign))
_define(operator.neg, "nn", ir.IRBuilder.fneg)
_define(operator.and_, "mmm", ir.IRBuilder.and_)
_define(operator.or_, "mmm", ir.IRBuilder.or_)
_define(where, "nmnn", ir.IRBuilder.select)
_define(lesser, "nnn", _emit_lesser)
_define(greater, "nnn", lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(root, "nn", _intrinsic("sqrt"))
_define(exponent_of, "nn", _emit_exponent)
_define(rounded, "nn", _intrinsic("rint"))
_define(power_of_two, "nn", _emit_power_of_two)
_define(any_of, "Mm", _emit_any)
_define(total_of, "Nn", _reduction(ir.IRBuilder.fadd))
_define(least_of, "Nn", _reduction(_emit_lesser))
_define(pick, "nnn", _emit_pick)
_define(spread, "nn", lambda _builder, x: x)


class _Read(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _keywords: Any) -> Any:
        return _NUMBERS(arguments[0], types.UniTuple(types.intp, arguments[0].ndim))


class _Write(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _keywords: Any) -> Any:
        return types.none(arguments[0], types.UniTuple(types.intp, arguments[0].ndim), _NUMBERS)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = cgutils.unpack_tuple(builder, values[1])
    stored = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, stored.as_pointer()), stored


def _emit_read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, stored = _address(context, builder, signature, values)
    widen = builder.uitofp if isinstance(stored.element, ir.IntType) else builder.fpext
    return widen(builder.load(pointer, align=1), _DOUBLES)


def _emit_read_codes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    codes = builder.load(_address(context, builder, signature, values)[0], align=1)
    return builder.bitcast(builder.zext(codes, _like(codes, ir.IntType(64))), _DOUBLES)


def _emit_write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, stored = _address(context, builder, signature, values)
    narrow = builder.fptoui if isinstance(stored.element, ir.IntType) else builder.fptrunc
    builder.store(narrow(values[2], stored), pointer, align=1)
    return context.get_dummy_value()


infer_global(read)(_Read)
infer_global(read_codes)(type("ReadCodes", (_Read,), {}))
infer_global(write)(_Write)
lower_builtin(read, types.Array, types.Any)(_emit_read)
lower_builtin(read_codes, types.Array, types.Any)(_emit_read_codes)
lower_builtin(write, types.Array, types.Any, types.Any)(_emit_write)
