"""A short vector of float32 that lives in registers.

numba vectorises long loops only, and a row of an image is 20 pixels. These few operations hand
LLVM whole rows, which it maps to whatever vector instructions the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# Callers don't pass the typing context, which numba's annotations don't know.
intrinsic: Any = extending.intrinsic

LANES = 24
# LLVM keeps vectors in registers across a loop only if their width is a power of two.
_WIDTH = 8
_PART = ir.VectorType(ir.FloatType(), _WIDTH)
_VECTOR = ir.ArrayType(_PART, LANES // _WIDTH)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_typing: Any, array: Any, _start: Any) -> Any:
    """The lanes from a flat index of a contiguous float32 array on. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return _lanes(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, _start: Any, _values: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes), generate


@intrinsic
def zeros(_typing: Any) -> Any:
    return _lanes(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def multiply_add(_typing: Any, _factor: Any, _values: Any, _addend: Any) -> Any:
    """factor · values + addend, for one number `factor`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        factor, values, addend = arguments
        single = builder.insert_element(ir.Constant(_PART, None), factor, cgutils.int32_t(0))
        first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, _WIDTH), None)
        factors = builder.shuffle_vector(single, single, first_lane)
        for part in range(len(_VECTOR)):
            product = builder.fmul(factors, builder.extract_value(values, part), flags=["contract"])
            total = builder.fadd(product, builder.extract_value(addend, part), flags=["contract"])
            addend = builder.insert_value(addend, total, part)
        return addend

    return _lanes(types.float32, _lanes, _lanes), generate
