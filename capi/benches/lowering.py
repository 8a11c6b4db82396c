"""Times a cast and an add in fp8 under mlir-runner-22: lowered by everyfloat-lower, and by MLIR's calls of APFloat.

Usage: python capi/benches/lowering.py PREFIX, where PREFIX has the installed plugin.
"""

import statistics
import subprocess
import sys

COUNT = 1 << 16
LIBRARIES = [f"/usr/lib/llvm-22/lib/libmlir_{name}.so.22.1" for name in ["c_runner_utils", "apfloat_wrappers"]]
TO_LLVM = "lower-affine,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts"
KERNELS = {
    "cast": ("f32", "%y = arith.truncf %x : f32 to f8E4M3FN"),
    "add": ("f8E4M3FN", "%w = affine.load %input[65535 - %n] : INPUT  %y = arith.addf %x, %w : f8E4M3FN"),
}


def program(source: str, body: str, repeats: int) -> str:
    return f"""
        func.func private @rtclock() -> f64
        func.func private @printF64(f64)
        memref.global @input : INPUT = uninitialized
        memref.global @output : memref<{COUNT}xf8E4M3FN> = uninitialized
        func.func @main() {{
            %input = memref.get_global @input : INPUT
            %output = memref.get_global @output : memref<{COUNT}xf8E4M3FN>
            affine.for %n = 0 to {COUNT} {{
                %integer = arith.index_cast %n : index to i32
                %whole = llvm.sitofp %integer : i32 to f32
                %sine = math.sin %whole : f32
                %value = {"arith.bitcast" if source == "f32" else "arith.truncf"} %sine : f32 to {source}
                affine.store %value, %input[%n] : INPUT
            }}
            %start = call @rtclock() : () -> f64
            affine.for %repeat = 0 to {repeats} {{
                affine.for %n = 0 to {COUNT} {{
                    %x = affine.load %input[%n] : INPUT
                    {body}
                    affine.store %y, %output[%n] : memref<{COUNT}xf8E4M3FN>
                }}
                %opaque = func.call @rtclock() : () -> f64
            }}
            %end = call @rtclock() : () -> f64
            %seconds = llvm.fsub %end, %start : f64
            call @printF64(%seconds) : (f64) -> ()
            return
        }}""".replace("INPUT", f"memref<{COUNT}x{source}>")


def run(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def nanoseconds(kernel: str, route: str, repeats: int) -> float:
    plugin = f"--load-pass-plugin={sys.argv[1]}/lib/EveryfloatMLIR.so"
    passes = f"--pass-pipeline=builtin.module({route},{TO_LLVM})"
    lowered = run(["mlir-opt-22", plugin, passes], program(*KERNELS[kernel], repeats))
    runner = ["mlir-runner-22", "-O3", "--entry-point-result=void", f"--shared-libs={','.join(LIBRARIES)}"]
    return 1e9 * statistics.median(float(run(runner, lowered)) for _ in range(5)) / (COUNT * repeats)


for kernel in KERNELS:
    ours, theirs = nanoseconds(kernel, "everyfloat-lower", 1000), nanoseconds(kernel, "convert-arith-to-apfloat", 20)
    print(f"{kernel}: {ours:.2f} ns, against {theirs:.1f} ns by APFloat: {theirs / ours:.0f} times as fast")
