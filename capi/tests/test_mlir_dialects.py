"""TOSA, linalg and llvm programs on constants: each folds whole, and `mlir-runner-22` prints what it does unfolded."""

import re

import numpy as np
import pytest
from installed import BINARY, run
from test_mlir_plugin import mlir_opt, run_pass

F, I, B = (f"tensor<3x4x{it}>" for it in ("f32", "i32", "i1"))  # noqa: E741
RNG = np.random.default_rng(0)
OPERANDS = {
    "x": (F, RNG.integers(-900, 900, (3, 4)) / 64),
    "y": (F, RNG.integers(1, 9000, (3, 4)) / 1024),
    "row": ("tensor<1x4xf32>", RNG.integers(1, 900, (1, 4)) / 64),
    "turned": ("tensor<4x3xf32>", RNG.integers(1, 900, (4, 3)) / 64),
    "i": (I, RNG.integers(-30000, 30000, (3, 4))),
    "n": (I, RNG.integers(1, 31, (3, 4))),
    "zero": ("tensor<1xf32>", np.zeros(1)),
    "shift": ("tensor<1xi8>", np.zeros(1, int)),
}
LOWER = (
    "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor),one-shot-bufferize{bufferize-function-boundaries},"
    "convert-linalg-to-loops,convert-scf-to-cf,expand-strided-metadata,lower-affine,convert-vector-to-scf,convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,"
    "reconcile-unrealized-casts"
)


def printed(text):
    lowered = mlir_opt(text, f"--pass-pipeline=builtin.module({LOWER})")
    libraries = "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so"
    return run("mlir-runner-22", "--entry-point-result=void", libraries, text=lowered).splitlines()


def program(operations, constant):
    """Prints the bits of each result, which an operation calls `%r`. Its type is the last in the operation."""
    lines = [
        f"%{name} = {constant(f'dense<{values.tolist()}> : {kind}', kind)}" for name, (kind, values) in OPERANDS.items()
    ]
    lines += [f"%empty = tensor.empty() : {F}", "%half = arith.constant 0.5 : f32"]
    lines += [f"%at{it} = arith.constant {it} : index" for it in range(4)]
    for number, operation in enumerate(operations):
        kind = re.findall(r"tensor<3x4x\w+>", operation)[-1]
        lines.append(f"%r{number} = {operation}")
        for row, column in np.ndindex(3, 4):
            name, element = f"%e{number}_{row}{column}", kind[11:-1]
            lines.append(f"{name} = tensor.extract %r{number}[%at{row}, %at{column}] : {kind}")
            if element[0] == "f":
                lines.append(f"{name}b = arith.bitcast {name} : {element} to i{element[1:]}")
            lines.append(f"vector.print {name}{'b' * (element[0] == 'f')} : i{element[1:]}")
    return "func.func @main() {\n" + "\n".join(lines) + "\nreturn\n}"


def test_tosa():
    operations = [f"tosa.{it} %x, %row : ({F}, tensor<1x4xf32>) -> {F}" for it in "add sub maximum minimum".split()]
    operations += [f"tosa.{it} %x : ({F}) -> {F}" for it in "abs ceil floor reciprocal".split()]
    operations += [f"tosa.{it} %x, %y : ({F}, {F}) -> {B}" for it in "equal greater greater_equal".split()]
    binary = "add sub maximum minimum intdiv bitwise_and bitwise_or bitwise_xor logical_left_shift logical_right_shift"
    operations += [f"tosa.{it} %i, %n : ({I}, {I}) -> {I}" for it in binary.split()]
    operations += [f"tosa.{it} %i : ({I}) -> {I}" for it in "abs bitwise_not clz".split()]
    operations += [f"tosa.cast %x : ({F}) -> tensor<3x4x{it}>" for it in "f16 i8 i32".split()]
    operations += [f"tosa.cast %i : ({I}) -> tensor<3x4x{it}>" for it in "f16 f32 i8 i1".split()]
    operations += [
        f"tosa.arithmetic_right_shift %i, %n {{round = false}} : ({I}, {I}) -> {I}",
        f"tosa.mul %x, %y, %shift : ({F}, {F}, tensor<1xi8>) -> {F}",
        f"tosa.mul %i, %i, %shift : ({I}, {I}, tensor<1xi8>) -> {I}",
        f"tosa.negate %x, %zero, %zero : ({F}, tensor<1xf32>, tensor<1xf32>) -> {F}",
        f"tosa.select %r9, %x, %row : ({B}, {F}, tensor<1x4xf32>) -> {F}",
    ]
    source = program(operations, lambda value, kind: f'"tosa.const"() <{{values = {value}}}> : () -> {kind}')
    expected = printed(source)
    assert len(expected) == 12 * len(operations)
    for folded in (run_pass(source), run(BINARY, "fold", "-", text=source)):
        assert set(re.findall(r"tosa\.\w+", folded)) <= {"tosa.const"}
        assert printed(folded) == expected


def generic(maps, inputs, body, output="%empty"):
    maps = ", ".join(f"affine_map<(i, j) -> ({it})>" for it in maps)
    kinds = [OPERANDS[it][0] for it in inputs]
    ins = f"ins({', '.join('%' + it for it in inputs)} : {', '.join(kinds)})" if inputs else ""
    arguments = "".join(f"%{name}: {kind[-4:-1]}, " for name, kind in zip("ab", kinds, strict=False))
    return f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}} {ins}
        outs({output} : {F}) {{ ^bb0({arguments}%out: f32): {body} linalg.yield %v : f32 }} -> {F}"""


def test_linalg():
    operations = [f"linalg.{it} ins(%x, %y : {F}, {F}) outs(%empty : {F}) -> {F}" for it in "add mul div max".split()]
    operations += [
        f"linalg.sqrt ins(%y : {F}) outs(%empty : {F}) -> {F}",
        f"linalg.copy ins(%i : {I}) outs(%empty : {F}) -> {F}",
        f"linalg.fill ins(%half : f32) outs(%empty : {F}) -> {F}",
        f"linalg.elementwise kind=#linalg.elementwise_kind<sub> ins(%x, %y : {F}, {F}) outs(%empty : {F}) -> {F}",
        f"linalg.map {{ arith.subf }} ins(%x, %y : {F}, {F}) outs(%empty : {F})",
        f"linalg.transpose ins(%turned : tensor<4x3xf32>) outs(%empty : {F}) permutation = [1, 0]",
        generic(
            ["j, i", "0, j", "i, j"], ["turned", "row"], "%p = arith.divf %a, %b : f32 %v = arith.addf %p, %half : f32"
        ),
        generic(["i, j", "j, i"], ["turned"], "%v = arith.mulf %a, %out : f32", output="%x"),
        generic(["i, j"] * 3, ["i", "n"], "%q = arith.remsi %a, %b : i32 %v = arith.sitofp %q : i32 to f32"),
        generic(
            ["i, j"] * 2,
            ["x"],
            """%down = linalg.index 0 : index %across = linalg.index 1 : index %low = arith.constant -1.0e9 : f32
            %seen = arith.cmpi sge, %down, %across : index %v = arith.select %seen, %a, %low : f32""",
        ),
    ]
    source = program(operations, lambda value, _: f"arith.constant {value}")
    folded, expected = run_pass(source), printed(source)
    assert "linalg." not in folded and len(expected) == 12 * len(operations)
    assert printed(folded) == expected


@pytest.mark.parametrize(
    "operation",
    [
        generic(["i, j"] * 2, ["x"], "%v = arith.addf %a, %out : f32"),
        generic(["i, j"] * 2, ["x"], "vector.print %a : f32 %v = arith.negf %a : f32"),
        generic(["i, j"] * 2, ["x"], "%w = arith.fptoui %a : f32 to i8 %v = arith.uitofp %w : i8 to f32"),
        generic(
            ["i, j"] * 2,
            ["i"],
            "%z = arith.subi %a, %a : i32 %q = arith.divsi %a, %z : i32 %v = arith.sitofp %q : i32 to f32",
        ),
        generic(["1, j", "i, j"], ["x"], "%v = arith.negf %a : f32"),
    ],
)
def test_a_linalg_operation_without_a_known_value_stays(operation):
    assert "linalg.generic" in run_pass(program([operation], lambda value, _: f"arith.constant {value}"))


def test_llvm():
    operations = [f"llvm.{it} %x, %y : f32" for it in "fadd fsub fmul fdiv frem".split()] + ["llvm.fneg %x : f32"]
    names = "fabs floor ceil trunc round roundeven rint nearbyint".split()
    operations += [f"llvm.intr.{it}(%x) : (f32) -> f32" for it in names] + ["llvm.intr.sqrt(%y) : (f32) -> f32"]
    operations += [
        f"llvm.intr.{it}(%x, %y) : (f32, f32) -> f32" for it in "copysign maxnum minnum maximum minimum".split()
    ]
    operations += ["llvm.intr.fma(%x, %y, %x) : (f32, f32, f32) -> f32", "vector.fma %v, %v, %v : vector<1xf32>"]
    operations += [
        "llvm.sitofp %whole : i32 to f32",
        "llvm.select %less, %x, %y : i1, f32",
        "llvm.fpext %half : f16 to f32",
    ]
    source = """%whole = llvm.fptosi %x : f32 to i32 %less = llvm.fcmp "olt" %x, %y : f32
        %half = llvm.fptrunc %y : f32 to f16
        %v = llvm.mlir.constant(dense<0.3> : vector<1xf32>) : vector<1xf32>\n"""
    for number, operation in enumerate(operations):
        kind = operation.split()[-1]
        source += (
            f"%r{number} = {operation}\n%b{number} = llvm.bitcast %r{number} : {kind} to {kind.replace('f', 'i')}\n"
        )
        source += f"vector.print %b{number} : {kind.replace('f', 'i')}\n"
    start = "func.func @main() { %x = llvm.mlir.constant(-6.5 : f32) : f32 %y = llvm.mlir.constant(0.7 : f32) : f32\n"
    source = start + source + "return }"
    expected = printed(source)
    assert len(expected) == len(operations)
    for folded in (run_pass(source), run(BINARY, "fold", "-", text=source)):
        assert set(re.findall(r"= ([\w.]+)", folded)) <= {"llvm.mlir.constant", "arith.constant"}
        assert printed(folded) == expected


def calls(depth, body):
    """Each function runs `body`, in which `@next` is the following one. The last adds 1."""
    bodies = [body.replace("@next", f"@f{level + 1}") for level in range(depth)]
    bodies.append(
        "%i = arith.constant 1 : i8 %s = arith.muli %i, %i : i8 %one = arith.sitofp %s : i8 to f64 "
        "%y = arith.addf %x, %one : f64"
    )
    text = "".join(
        f"func.func @f{level}(%x: f64) -> f64 {{ {it} return %y : f64 }}\n" for level, it in enumerate(bodies)
    )
    return (
        text
        + "func.func @main() -> f64 { %c = arith.constant 0.0 : f64 %r = call @f0(%c) : (f64) -> f64 return %r : f64 }"
    )


def test_calls_fold_within_a_budget():
    def main(text, **options):
        return run_pass(text, **options).split("@main")[1]

    twice = "%a = call @next(%x) : (f64) -> f64 %y = call @next(%a) : (f64) -> f64"
    assert "arith.constant 1.024000e+03" in main(calls(10, twice))
    for text in (
        calls(60, twice),
        calls(1, "%y = call @f0(%x) : (f64) -> f64"),
        calls(1, "vector.print %x : f64 " + twice),
    ):
        assert "call @f0" in main(text)
    # Another thread may be changing the function.
    assert "call @f0" in main(calls(1, twice), pipeline="func.func(everyfloat-fold)")


def test_a_reduction_and_the_limit_on_growth():
    source = """%x = "stablehlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<70000xi64>
    %zero = "stablehlo.constant"() <{value = dense<0> : tensor<i64>}> : () -> tensor<i64>
    %sum = "stablehlo.reduce"(%x, %zero) <{dimensions = array<i64: 0>}> ({ ^bb0(%a: tensor<i64>, %b: tensor<i64>):
      %c = "stablehlo.add"(%a, %b) : (tensor<i64>, tensor<i64>) -> tensor<i64>
      "stablehlo.return"(%c) : (tensor<i64>) -> ()
    }) : (tensor<70000xi64>, tensor<i64>) -> tensor<i64>
    "peer.sink"(%sum) : (tensor<i64>) -> ()"""
    assert "stablehlo.iota" in run_pass(source)
    assert f"dense<{sum(range(70000))}>" in run_pass(source, pipeline="everyfloat-fold{max-elements=70000}")
