"""Times a scalar add through C beside Rust, conversions beside APFloat, and the pass beside MLIR's canonicalizer.

It makes a release build in target/capi-release, and needs what `bash .ci/run c` installs, and GNU time.
"""

import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import ml_dtypes
import numpy as np

CAPI = Path(__file__).resolve().parents[1]
TARGET = CAPI.parent / "target"
BUILD = TARGET / "capi-release"
ELEMENTS = 4 << 20


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, capture_output=True, text=True, cwd=CAPI)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return result


def time_adds() -> None:
    program = BUILD / "add"
    run("cc", "-O2", "-Iinclude", "benches/add.c", "-o", program, f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-leveryfloat")
    in_rust: list[str | Path] = ["cargo", "bench", "--quiet", "--target-dir", TARGET, "--bench", "add", "--"]
    print("| add | Rust | C, through the shared library | difference |\n| --- | --- | --- | --- |")
    for name in ("f8E4M3FN", "bf16", "f32", "f64", "f128"):
        pairs = [(run(*in_rust, name).stdout.split(), run(program, name).stdout.split()) for _ in range(15)]
        if any(rust[1] != c[1] for rust, c in pairs):
            raise SystemExit(f"the sums in {name} differ")
        rust, c = (min(float(pair[side][0]) for pair in pairs) for side in (0, 1))
        print(f"| {name} | {rust:.1f} ns | {c:.1f} ns | {c - rust:.1f} ns |")


def time_conversions() -> None:
    program, llvm = BUILD / "convert", ["-isystem", "/usr/lib/llvm-22/include", "-L/usr/lib/llvm-22/lib", "-lLLVM"]
    ours = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-leveryfloat"]
    run("c++", "-std=c++17", "-O3", "-Iinclude", "benches/convert.cpp", "-o", program, *ours, *llvm)
    print("\n" + run(program).stdout, end="")


def module(operation: str, result: str) -> str:
    """A function for each pass, with different constants, so that neither finds the other's result in the context."""
    tensor, to = f"tensor<{ELEMENTS}xf32>", f"tensor<{ELEMENTS}x{result}>"
    text = ""
    for seed, name in enumerate(("func.func", "gpu.module @m { func.func")):
        operands = np.random.default_rng(seed).normal(size=(2, ELEMENTS)).astype(np.float32)
        # The canonicalizer folds only the truncations that are exact.
        if operation == "truncf":
            narrow = {"bf16": ml_dtypes.bfloat16, "f8E4M3FN": ml_dtypes.float8_e4m3fn}[result]
            operands = operands[:1].astype(narrow).astype(np.float32)
        text += f"{name} @f() -> {to} {{\n"
        for index, values in enumerate(operands):
            text += f'%{index} = arith.constant dense<"0x{values.tobytes().hex()}"> : {tensor}\n'
        text += (
            f"%r = arith.addf %0, %1 : {to}\n" if operation == "addf" else f"%r = arith.truncf %0 : {tensor} to {to}\n"
        )
        text += f"return %r : {to}\n" + "}" * (seed + 1) + "\n"
    return text


def time_passes() -> None:
    print("\n| operation on f32 | everyfloat-fold | canonicalize | speed-up |\n| --- | --- | --- | --- |")
    options = [
        f"--load-pass-plugin={BUILD}/EveryfloatMLIR.so",
        "--pass-pipeline=builtin.module(func.func(everyfloat-fold),gpu.module(canonicalize))",
        "--mlir-timing",
        "--mlir-disable-threading",
        "--mlir-elide-elementsattrs-if-larger=1",
    ]
    for operation, result in (("addf", "f32"), ("truncf", "bf16"), ("truncf", "f8E4M3FN")):
        with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
            file.write(module(operation, result))
            file.flush()
            runs = [run("mlir-opt-22", file.name, *options) for _ in range(5)]
        if any(f"arith.{operation}" in it.stdout for it in runs):
            raise SystemExit(f"a pass left arith.{operation}")
        ours, theirs = (
            [float(re.findall(rf"([\d.]+) \(.*\)\s+{name}$", it.stderr, re.MULTILINE)[0]) for it in runs]
            for name in ("EveryfloatFold", r"Canonicalizer\w*")
        )
        ratio = median(slow / fast for fast, slow in zip(ours, theirs, strict=True))
        print(
            f"| `{operation}` to {result} | {median(ours) * 1e3:.1f} ms | {median(theirs) * 1e3:.0f} ms | {ratio:.0f} |"
        )


def time_chains() -> None:
    """A reduction and a `linalg.generic` should take at most three times as long as `addf`,
    and all should be linear."""
    print(
        "\n| in the pass | 1M elements | over `addf` | growth in time at 10M | and in memory |\n| --- | --- | --- "
        "| --- | --- |"
    )
    operations = {
        "addf": "arith.addf %x, %y : T",
        "reduce": """"stablehlo.reduce"(%x, %zero) <{dimensions = array<i64: 0>}> ({ ^bb0(%a: S, %b: S):
            %c = "stablehlo.add"(%a, %b) : (S, S) -> S "stablehlo.return"(%c) : (S) -> () }) : (T, S) -> S""",
        "generic": """linalg.generic {indexing_maps = [M, M, M], iterator_types = ["parallel"]} ins(%x, %y : T,
            T) outs(%x : T) {
            ^bb0(%a: f32, %b: f32, %c: f32): %p = arith.mulf %a, %b : f32 %q = arith.addf %p, %b : f32
                linalg.yield %q : f32 } -> T""",
    }
    options = [f"--load-pass-plugin={BUILD}/EveryfloatMLIR.so", "--pass-pipeline=builtin.module(everyfloat-fold)"]
    options += ["--mlir-timing", "--allow-unregistered-dialect", "--mlir-elide-elementsattrs-if-larger=1"]
    addition = 0.0
    for name, operation in operations.items():
        times, peaks = [], []
        for count in (1_000_000, 10_000_000):
            spelt = {"T": f"tensor<{count}xf32>", "S": "tensor<f32>", "M": "affine_map<(i) -> (i)>"}
            text = f'%zero = arith.constant dense<0.0> : S %r = {operation} "my.use"(%r) : ({operation[-1]}) -> ()'
            for letter, spelling in spelt.items():
                text = re.sub(rf"\b{letter}\b", spelling, text)
            with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
                for operand, values in zip(
                    "xy", np.random.default_rng(0).standard_normal((2, count), np.float32), strict=True
                ):
                    file.write(f'%{operand} = arith.constant dense<"0x{values.tobytes().hex()}"> : {spelt["T"]}\n')
                file.write(text)
                file.flush()
                runs = [run("time", "--format=%M", "mlir-opt-22", file.name, *options) for _ in range(7)]
            if name in runs[0].stdout:
                raise SystemExit(f"the pass left {name}")
            times.append(median(float(re.findall(r"([\d.]+) \(.*\)\s+EveryfloatFold", it.stderr)[0]) for it in runs))
            peaks.append(int(runs[0].stderr.split()[-1]))
        addition = addition or times[0]
        print(
            f"| `{name}` | {times[0] * 1e3:.1f} ms | {times[0] / addition:.1f} | {times[1] / times[0]:.1f} "
            f"| {peaks[1] / peaks[0]:.1f} |"
        )


if __name__ == "__main__":
    mlir = ["-DEVERYFLOAT_MLIR=ON", "-DMLIR_DIR=/usr/lib/llvm-22/lib/cmake/mlir"]
    run("cmake", "-S", CAPI, "-B", BUILD, f"-DEVERYFLOAT_CARGO_TARGET_DIR={TARGET}", *mlir)
    run("cmake", "--build", BUILD)
    time_adds()
    time_conversions()
    time_passes()
    time_chains()
