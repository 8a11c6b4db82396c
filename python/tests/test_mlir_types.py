"""`everyfloat.types`."""

import copy
import pickle

import pytest

import everyfloat as ef
import everyfloat.types as T

# The class and the width of each float. A format that is missing here fails its test.
FLOATS = {
    "f4E2M1FN": ("Float4E2M1FNType", 4),
    "f6E2M3FN": ("Float6E2M3FNType", 6),
    "f6E3M2FN": ("Float6E3M2FNType", 6),
    "f8E3M4": ("Float8E3M4Type", 8),
    "f8E4M3": ("Float8E4M3Type", 8),
    "f8E4M3B11FNUZ": ("Float8E4M3B11FNUZType", 8),
    "f8E4M3FN": ("Float8E4M3FNType", 8),
    "f8E4M3FNUZ": ("Float8E4M3FNUZType", 8),
    "f8E5M2": ("Float8E5M2Type", 8),
    "f8E5M2FNUZ": ("Float8E5M2FNUZType", 8),
    "f8E5M3FNU": ("Float8E5M3FNUType", 8),
    "f8E8M0FNU": ("Float8E8M0FNUType", 8),
    "bf16": ("BF16Type", 16),
    "f16": ("F16Type", 16),
    "tf32": ("FloatTF32Type", 19),
    "f32": ("F32Type", 32),
    "f64": ("F64Type", 64),
    "f80": ("F80Type", 80),
    "f128": ("F128Type", 128),
}

OTHERS = [
    (T.i(79), "IntegerType", "i79"),
    (T.index(), "IndexType", "index"),
    (T.none(), "NoneType", "none"),
    (T.complex(T.f32()), "ComplexType", "complex<f32>"),
    (T.vector(2, 4, T.si8(), scalable_dims=[1]), "VectorType", "vector<2x[4]xsi8>"),
    (T.tensor(None, 12, T.f32(), encoding='a"é'), "RankedTensorType", r'tensor<?x12xf32, "a\22\C3\A9">'),
    (T.tensor(element_type=T.bool()), "UnrankedTensorType", "tensor<*xi1>"),
    (
        T.memref(4, T.ui(3), layout=([2], None), memory_space=1),
        "MemRefType",
        "memref<4xui3, strided<[2], offset: ?>, 1>",
    ),
    (T.memref(T.tf32(), memory_space=2), "UnrankedMemRefType", "memref<*xtf32, 2>"),
    (T.tuple(T.i32(), T.tf32()), "TupleType", "tuple<i32, tf32>"),
    (T.function(inputs=[T.f16()], results=[T.i(1), T.index()]), "FunctionType", "(f16) -> (i1, index)"),
    (T.opaque("llvm", "ptr<1>"), "OpaqueType", "!llvm.ptr<1>"),
]


def assert_concrete(of, class_name, text):
    cls = getattr(T, class_name)
    ways = [of, T.parse(text), T.Type(of), cls(T.Type(of)), of.maybe_downcast(), T.tuple(of).get_type(0)]
    ways += [T.function([of], []).inputs[0], T.function([], [of]).results[0]]
    for found in [*ways, pickle.loads(pickle.dumps(of)), copy.deepcopy(of)]:
        assert (type(found), repr(found), str(found)) == (cls, f"{class_name}({text})", text)
        assert (found, hash(found), found.typeid) == (of, hash(of), cls.static_typeid)
    stranger = T.f64() if text != "f64" else T.f32()
    assert cls.isinstance(of) and not cls.isinstance(stranger) and of != stranger
    with pytest.raises(ValueError, match=f"cannot cast the type {stranger} to {class_name}"):
        cls(stranger)


@pytest.mark.parametrize("format", ef.formats(), ids=str)
def test_every_float_type(format):
    name, (class_name, width) = format.name, FLOATS[format.name]
    of = getattr(T, name)()
    assert {name, class_name} <= set(T.__all__)
    assert_concrete(of, class_name, name)
    assert (of, of.width, of.size_in_bits, of.format) == (getattr(T, class_name).get(), width, width, format)
    assert T.FloatType(of) is of
    for outer in (f"complex<{name}>", f"vector<2x{name}>", f"tensor<*x{name}>", f"memref<?x{name}>"):
        assert repr(T.parse(outer).element_type) == f"{class_name}({name})"


@pytest.mark.parametrize("of, class_name, text", OTHERS, ids=[name for _, name, _ in OTHERS])
def test_every_other_type(of, class_name, text):
    assert_concrete(of, class_name, text)


def test_each_class_has_its_own_typeid():
    types = [T.parse(name) for name in FLOATS] + [of for of, _, _ in OTHERS]
    assert len({of.typeid for of in types}) == len(types)
    assert T.i(1).typeid == T.ui64().typeid


def test_parts():
    integer, _, _, _, vector, tensor, unranked, memref, _, members, _, opaque = (of for of, _, _ in OTHERS)
    assert (integer.width, integer.is_signless, T.si8().is_signed, T.si8().is_unsigned) == (79, True, True, False)
    assert (vector.shape, vector.scalable_dims, vector.scalable) == ([2, 4], [False, True], True)
    assert (tensor.shape, tensor.rank, tensor.has_static_shape) == ([T.ShapedType.get_dynamic_size(), 12], 2, False)
    assert T.RankedTensorType.get(tensor.shape, tensor.element_type, tensor.encoding) == tensor
    assert (memref.layout, memref.memory_space, unranked.has_rank) == (([2], None), "1", False)
    assert (members.num_types, opaque.dialect_namespace, opaque.data) == (2, "llvm", "ptr<1>")
    assert str(T.memref(2, T.f32(), layout=([1], 0))) == "memref<2xf32, strided<[1]>>"


def test_sizes():
    odd = T.tensor(12, T.i(79))
    assert (odd.size_in_bits, odd.packed_bytes, odd.dense_bytes) == (948, 119, 120)
    assert T.tensor(12, T.complex(T.f32())).size_in_bits == 768
    assert T.vector(3, T.tf32()).data_layout == T.DataLayout(bits=96, bytes=12, abi_align=16, preferred_align=16)
    assert T.memref(4, T.f32(), layout=([2], 0)).span_bytes == 28
    assert T.tensor(None, 3, T.index()).size("packed_bytes", extents=[4], index_width=32) == 48


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: T.parse("tensor<3xf33>"), ValueError, "line 1, column 10"),
        (lambda: T.parse("tuple<" * 100_000), ValueError, "256"),
        (lambda: T.tensor(None, T.f32()).size_in_bits, ValueError, "dynamic"),
        (lambda: T.tensor(-1, T.f32()), ValueError, "negative"),
        (lambda: T.tensor(2**70, T.f32()), ValueError, "out of range"),
        (lambda: T.tensor(3, T.f32), TypeError, "one element type"),
        (lambda: T.tensor(T.f32(), 3), TypeError, "one element type"),
        (lambda: T.vector(2, T.f32(), scalable=[True, True]), ValueError, "rank of 1"),
        (lambda: T.complex(T.index()), ValueError, "floats or integers"),
        (lambda: T.complex("f32"), TypeError, "read it with parse"),
        (lambda: T.i(1 << 24), ValueError, "at most"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
