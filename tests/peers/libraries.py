"""The casts of the libraries that have a profile, as functions from codes to codes.

Each takes the names of two formats and returns such a function, or None if the library has no such cast.
"""

import ctypes
import functools
import importlib.metadata
import subprocess
import tempfile
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np

DTYPES = {
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E3M4": ml_dtypes.float8_e3m4,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "f8E5M3FNU": ml_dtypes.float8_e5m3fnu,
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
}
BITS = {name: ml_dtypes.finfo(dtype).bits for name, dtype in DTYPES.items()} | {"tf32": 19}


def code_type(name):
    return np.min_scalar_type(2 ** BITS[name] - 1)


def ml_dtypes_cast(source, target):
    if source not in DTYPES or target not in DTYPES or not np.can_cast(DTYPES[source], DTYPES[target], "unsafe"):
        return None

    def cast(codes):
        with warnings.catch_warnings(action="ignore"):
            return codes.view(DTYPES[source]).astype(DTYPES[target]).view(code_type(target))

    return cast


def torch_cast(source, target):
    import torch

    dtypes = [getattr(torch, np.dtype(DTYPES[name]).name, None) for name in (source, target) if name in DTYPES]
    if len(dtypes) < 2 or None in dtypes:
        return None

    def cast(codes):
        result = torch.from_numpy(codes.view(np.uint8)).view(dtypes[0]).to(dtypes[1])
        return result.view(torch.uint8).numpy().view(code_type(target))

    return cast


def onnx_cast(source, target, **attributes):
    """ONNX Runtime's `Cast` at opset 24."""
    import onnx
    import onnxruntime
    from onnx import helper

    if source not in DTYPES or target not in DTYPES:
        return None
    try:
        types = [helper.np_dtype_to_tensor_dtype(np.dtype(DTYPES[name])) for name in (source, target)]
    except (KeyError, ValueError):
        return None
    allowed = onnx.defs.get_schema("Cast", 24).type_constraints[0].allowed_type_strs
    if any(f"tensor({onnx.TensorProto.DataType.Name(it).lower()})" not in allowed for it in types):
        return None
    ends = [[helper.make_tensor_value_info(name, it, [None])] for name, it in zip("xy", types, strict=True)]
    graph = helper.make_graph([helper.make_node("Cast", ["x"], ["y"], to=types[1], **attributes)], "cast", *ends)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24)], ir_version=12)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])

    def cast(codes):
        count, output = len(codes), np.zeros(len(codes), code_type(target))
        if BITS[source] == 4:
            codes = np.append(codes, np.uint8(0))
            codes = codes[:-1:2] | codes[1::2] << 4
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, types[0], [count], codes.ctypes.data)
        binding.bind_output("y", "cpu", 0, types[1], [count], output.ctypes.data)
        session.run_with_iobinding(binding)
        return np.stack([output & 15, output >> 4], axis=1).ravel()[:count] if BITS[target] == 4 else output

    return cast


@functools.cache
def cuda_library():
    """Compiles cuda_casts.cpp against the headers in NVIDIA's wheels."""
    includes = []
    for part in ("runtime", "nvcc", "cccl"):
        wheel = importlib.metadata.distribution(f"nvidia-cuda-{part}-cu12")
        includes += ["-I", wheel.locate_file(f"nvidia/cuda_{part}/include")]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("cuda_casts.cpp"), Path(folder, "cuda_casts.so")
        subprocess.run(["g++", "-O2", "-shared", "-fPIC", *includes, source, "-o", library], check=True)
        return ctypes.CDLL(library)


def cuda_cast(source, target):
    function = getattr(cuda_library(), f"{source}_to_{target}", None)

    def cast(codes):
        output = np.empty(len(codes), code_type(target))
        function(codes.ctypes, output.ctypes, ctypes.c_size_t(len(codes)))
        return output

    return function and cast


# APFloat numbers its formats in this order. The wrapper takes those of up to 64 bits.
SEMANTICS = (
    *("f16", "bf16", "f32", "f64", "f128", None, None, "f8E5M2", "f8E5M2FNUZ", "f8E4M3", "f8E4M3FN", "f8E4M3FNUZ"),
    *("f8E4M3B11FNUZ", "f8E3M4", "tf32", "f8E8M0FNU", "f6E3M2FN", "f6E2M3FN", "f4E2M1FN", "f80"),
)


def llvm_cast(source, target):
    """`APFloat::convert`, through the run-time library that comes with mlir-opt-22."""
    if source not in SEMANTICS or target not in SEMANTICS:
        return None
    convert = ctypes.CDLL("/usr/lib/llvm-22/lib/libmlir_apfloat_wrappers.so.22.1")._mlir_apfloat_convert
    convert.argtypes, convert.restype = (ctypes.c_int32, ctypes.c_int32, ctypes.c_uint64), ctypes.c_uint64
    convert = functools.partial(convert, SEMANTICS.index(source), SEMANTICS.index(target))
    return lambda codes: np.array(list(map(convert, codes.tolist())), code_type(target))


LIBRARIES = {"ml_dtypes": ml_dtypes_cast, "torch": torch_cast, "onnx": onnx_cast, "cuda": cuda_cast, "llvm": llvm_cast}
