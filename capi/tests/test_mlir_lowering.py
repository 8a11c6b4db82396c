"""Programs that everyfloat-lower has lowered give, under mlir-runner-22, the bits that everyfloat-fold gives."""

import ctypes
import functools
import random
import re
import subprocess

import pytest
from installed import PREFIX, run
from test_mlir_plugin import mlir_opt, run_pass

NARROW = "f4E2M1FN f6E2M3FN f6E3M2FN f8E5M2 f8E4M3 f8E3M4 f8E4M3FN f8E5M2FNUZ f8E4M3FNUZ f8E4M3B11FNUZ f8E8M0FNU"
UNARY = "arith.negf math.absf math.sqrt math.rsqrt math.exp math.log math.tanh math.erf math.floor math.roundeven"
BINARY = "addf subf mulf divf minimumf maximumf minnumf maxnumf"
MODES = ["", "to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]
TO_LLVM = [
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-linalg-to-loops",
    "--convert-vector-to-scf",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--expand-strided-metadata",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def width(kind):
    return 19 if kind == "tf32" else int(re.search(r"\d+", kind)[0])


def operations(kind):
    """Each is a name, the text with its operands, their types, the result's type, and the folder's options."""
    for name in UNARY.split() if kind != "tf32" else UNARY.split()[:3]:
        yield name, "%0 : {0}", [kind], kind, ""
    binary = [f"arith.{name}" for name in BINARY.split()] + ["math.copysign"]
    for name in binary + ["arith.remf", "math.powf", "math.atan2"] * (width(kind) <= 8):
        yield name, "%0, %1 : {0}", [kind] * 2, kind, ""
    yield "math.fma", "%0, %1, %2 : {0}", [kind] * 3, kind, ""
    yield "math.clampf", "%0 to [%1, %2] : {0}", [kind] * 3, kind, ""
    for predicate in ["oeq", "ult"]:
        yield "arith.cmpf", predicate + ", %0, %1 : {0}", [kind] * 2, "i1", f"predicate={predicate}"
    words = ["nearest-even", "nearest-even", "down", "up", "toward-zero", "nearest-away"]
    for mode, word in zip(MODES, words, strict=True):
        yield "arith.truncf", f"%0 {mode} : {{0}} to {{y}}", ["f32"], kind, f"round={word}"
    casts = [("truncf", "f64", kind), ("extf", kind, "f32"), ("extf", kind, "f64"), ("fptosi", kind, "i8")]
    casts += [("fptoui", kind, "i64"), ("sitofp", "i8", kind), ("sitofp", "i64", kind), ("uitofp", "i64", kind)]
    for name, source, target in casts:
        yield f"arith.{name}", "%0 : {0} to {y}", [source], target, ""
    if width(kind) <= 8:
        yield "math.isnan", "%0 : {0}", [kind], "i1", ""
        for wide in ["f16", "bf16", "f32"]:
            yield "arith.extf", "%0 : {0} to {y}", [kind], wide, ""
            yield "arith.truncf", "%0 : {0} to {y}", [wide], kind, ""
            yield "arith.scaling_extf", "%0, %1 : {0}, {1} to {y}", [kind, "f8E8M0FNU"], wide, ""
            yield "arith.scaling_truncf", "%0, %1 : {0}, {1} to {y}", [wide, "f8E8M0FNU"], kind, ""


def cases(kinds, rng):
    """Every code or pair of codes. Wider operands are sampled, with runs of equal bits that make ties."""
    bits = [width(kind) for kind in kinds]
    if sum(bits) <= 16:
        return [[n >> sum(bits[:k]) & (1 << it) - 1 for k, it in enumerate(bits)] for n in range(1 << sum(bits))]

    def code(bits):
        top = rng.choice([rng.getrandbits(bits), rng.getrandbits(bits - 5 * (bits > 8)) + (15 << bits >> 6)])
        cut = rng.randrange(bits)
        return ((top >> cut << cut) + rng.choice([0, 0, 1, -1]) + (rng.getrandbits(1) << bits - 1)) % (1 << bits)

    return [[code(it) for it in bits] for _ in range(8192)]


def is_scalar(kinds, result):
    """MLIR has no LLVM type for tf32, so only scalars will do, whose bitcasts `canonicalize` removes."""
    return "tf32" in (*kinds, result)


def lowered_results(operation, rows, shape):
    """Runs the operation on each row, as a scalar or as a vector or tensor of 8, after the pass."""
    name, text, kinds, result, _ = operation
    form, count = (lambda kind: f"{shape}<8x{kind}>" if shape else kind), len(rows)
    memory, lines, head = f"memref<{count}xi64>", [], ""
    for k, kind in enumerate(kinds):
        data = b"".join(row[k].to_bytes(8, "little") for row in rows).hex()
        head += f'memref.global constant @x{k} : {memory} = dense<"0x{data}">\n'
        lines.append(f"%m{k} = memref.get_global @x{k} : {memory}")
        elements = [f"%e{k}_{n}" for n in range(8 if shape else 1)]
        for n, element in enumerate(elements):
            lines.append(f"{element}w = affine.load %m{k}[%n + {n}] : {memory}")
            verb = "bitcast" if width(kind) == 64 else "trunci"
            lines.append(f"{element}i = arith.{verb} {element}w : i64 to i{width(kind)}")
            lines.append(f"{element} = arith.bitcast {element}i : i{width(kind)} to {kind}")
        joined = f"{shape}.from_elements {', '.join(elements)} : {form(kind)}"
        lines.append(f"%{k} = " + (joined if shape else f"arith.bitcast {elements[0]} : {kind} to {kind}"))
    lines.append(f"%y = {name} " + text.format(*map(form, kinds), y=form(result)))
    for n in range(8 if shape else 1):
        lines.append(f"%c{n} = arith.constant {n} : index")
        take = {"": f"arith.bitcast %y : {result} to {result}", "tensor": f"tensor.extract %y[%c{n}] : {form(result)}"}
        lines.append(f"%y{n} = " + take.get(shape, f"vector.extract %y[{n}] : {result} from {form(result)}"))
        lines.append(f"%b{n} = arith.bitcast %y{n} : {result} to i{width(result)}")
        lines.append(f"%w{n} = arith.{'bitcast' if width(result) == 64 else 'extui'} %b{n} : i{width(result)} to i64")
        lines.append(f"llvm.call @printf(%format, %w{n}) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i64) -> i32")
    body = "\n".join(lines)
    program = f"""{head} llvm.mlir.global constant @format("%lx\\0A\\00")
        llvm.func @printf(!llvm.ptr, ...) -> i32
        func.func @main() {{
            %format = llvm.mlir.addressof @format : !llvm.ptr
            affine.for %n = 0 to {count} step {8 if shape else 1} {{ {body} }}
            return
        }}"""
    lowered = mlir_opt(
        run_pass(program, pipeline="everyfloat-lower{wide}"), *["--canonicalize"] * is_scalar(kinds, result), *TO_LLVM
    )
    return [int(line, 16) for line in run("mlir-runner-22", "--entry-point-result=void", text=lowered).split()]


@functools.cache
def folder():
    """A function that folds one operation on each row through `ef_fold`, and marks the rows that have a value."""
    library = PREFIX.parent / f"fold_rows_{random.getrandbits(64)}.so"
    source = f"{__file__.rpartition('/')[0]}/fold_rows.c"
    flags = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-leveryfloat"]
    run("cc", "-shared", "-fPIC", source, "-o", library, *flags)
    function = ctypes.CDLL(library).fold_rows
    library.unlink()
    return function


def folded_results(operation, rows):
    name, _, kinds, result, options = operation
    types = (ctypes.c_char_p * (len(kinds) + 1))(*(kind.encode() for kind in [result, *kinds]))
    codes = (ctypes.c_uint64 * (len(rows) * len(kinds)))(*(code for row in rows for code in row))
    results, has_value = (ctypes.c_uint64 * len(rows))(), (ctypes.c_bool * len(rows))()
    folder()(name.encode(), options.encode(), types, len(kinds), codes, len(rows), results, has_value)
    return [code if found else None for code, found in zip(results, has_value, strict=True)]


def check(kind, chosen):
    rng = random.Random(kind)
    for operation in chosen(list(operations(kind)), rng):
        rows, shape = (
            cases(operation[2], rng),
            "" if is_scalar(*operation[2:4]) else rng.choice(["", "vector", "tensor"]),
        )
        wanted, found = folded_results(operation, rows), lowered_results(operation, rows, shape)
        assert any(code is not None for code in wanted), operation
        wrong = [it for it in zip(rows, found, wanted, strict=True) if it[2] not in (it[1], None)]
        assert not wrong[:5], (operation, shape, len(wrong))


KINDS = [*NARROW.split(), "f16", "bf16", "tf32"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_of_operations(kind):
    check(kind, lambda all, rng: rng.sample(all, 5))


@pytest.mark.emitted
@pytest.mark.parametrize("kind", KINDS)
def test_every_operation(kind):
    check(kind, lambda all, _: all)


def test_what_has_no_exact_lowering_is_left_with_a_remark():
    source = """func.func @f(%x: f128, %h: f16, %t: tensor<?x3xf8E5M2>) -> (f8E5M2, f16, tensor<?x3xf8E5M2>) {
        %a = arith.truncf %x : f128 to f8E5M2
        %b = arith.addf %h, %h : f16
        %c, %d = math.sincos %t : tensor<?x3xf8E5M2>
        return %a, %b, %d : f8E5M2, f16, tensor<?x3xf8E5M2>
    }"""
    plugin = f"--load-pass-plugin={PREFIX}/lib/EveryfloatMLIR.so"
    command = ["mlir-opt-22", plugin, "--pass-pipeline=builtin.module(everyfloat-lower)"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    assert re.findall(r"remark: everyfloat-lower leaves (\S+):", done.stderr) == ["arith.truncf"]
    assert ["truncf" in done.stdout, "addf" in done.stdout, "math.sincos" in done.stdout] == [True, True, False]
