"""Emitted casts, compiled or simulated by each language's own tools, give the engine's bits."""

import ctypes
import importlib.util
import random
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest
from test_arithmetic import COMMAND

FORMATS = "f4E2M1FN f6E3M2FN f8E4M3FN f8E5M2 f8E4M3FNUZ f8E8M0FNU binary8p1ue binary5p2sf f16 bf16 tf32 f32 f64".split()
MODES = "nearest-even nearest-away toward-zero up down odd".split()
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
NARROW = "f4E2M1FN f6E2M3FN f6E3M2FN f8E5M2 f8E4M3 f8E3M4 f8E4M3FN f8E5M2FNUZ f8E4M3FNUZ f8E4M3B11FNUZ f8E8M0FNU"


def run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[:4000]
    return done.stdout


@dataclass
class Job:
    name: str
    subject: list
    options: list

    def source(self, language):
        return run(COMMAND, "emit", *self.subject, *self.options, "--lang", language, "--name", self.name)

    def inputs(self):
        lines = run(COMMAND, "vectors", "convert", *self.subject, "--inputs-only").split()
        return [int(line, 16) for line in lines]

    def check(self, inputs, results):
        text = "".join(f"{code:x} {result:x}\n" for code, result in zip(inputs, results, strict=True))
        run(COMMAND, "check", "convert", *self.subject, *self.options, "--exact-nan", text=text)


def jobs(count, seed):
    """The usual casts, some under a profile, and then random ones."""
    rng = random.Random(seed)
    chosen = [("f32", "f8E4M3FN"), ("f8E4M3FN", "f32"), ("f16", "f64"), ("f32", "f32")]
    chosen += [("f32", "f8E5M2", "--like", "cuda"), ("f32", "f8E8M0FNU", "--like", "torch")]
    while len(chosen) < count:
        options = ["--round", rng.choice(MODES), "--overflow", rng.choice(["ieee", "saturate", "saturate-keep-inf"])]
        chosen.append((*rng.sample(FORMATS, 2), *options, "--subnormals", rng.choice(["keep", "keep", "flush"])))
    return [Job(f"cast{n}", [it[0], "--to", it[1]], list(it[2:])) for n, it in enumerate(chosen[:count])]


def test_c_and_cpp_are_clean_and_right(tmp_path):
    chosen = jobs(40, seed=1)
    stochastic = Job("noisy", ["f32", "--to", "bf16"], ["--round", "stochastic", "--random-bits", "16"])
    calls = "".join(f"case {n}: y = {job.name}(x); break;\n" for n, job in enumerate(chosen))
    (tmp_path / "casts.h").write_text("".join(job.source("c") for job in [*chosen, stochastic]))
    for language in ["-xc -std=c99", "-xc++ -std=c++11"]:
        run("cc", *language.split(), *STRICT, "-Wno-unused-function", "-fsyntax-only", tmp_path / "casts.h")
    (tmp_path / "main.c").write_text(f"""#include <stdio.h>
        #include <stdlib.h>
        #include "casts.h"
        int main(int count, char **words) {{
            for (unsigned long long x, y; scanf("%llx", &x) == 1; printf("%llx\\n", y))
                switch (atoi(words[1])) {{ {calls} default: y = noisy(x, x >> 32); }}
        }}""")
    run("cc", "-O1", "-fsanitize=undefined", "-fno-sanitize-recover", tmp_path / "main.c", "-o", tmp_path / "main")

    def answers(number, inputs):
        text = "\n".join(f"{code:x}" for code in inputs)
        return [int(line, 16) for line in run(tmp_path / "main", str(number), text=text).split()]

    for number, job in enumerate(chosen):
        job.check(inputs := job.inputs(), answers(number, inputs))
    # With as many random bits as are discarded, stochastic rounding adds them and truncates.
    rng = random.Random(2)
    pairs = [(rng.randrange(0x7F000000), rng.getrandbits(16)) for _ in range(1000)]
    assert answers(-1, [noise << 32 | code for code, noise in pairs]) == [sum(pair) >> 16 for pair in pairs]


def simulate(tmp_path, chosen, build):
    """Runs the modules side by side in one bench, which reads each one's inputs from a file."""
    inputs, bench = [job.inputs() for job in chosen], "module bench;\n"
    for job, codes in zip(chosen, inputs, strict=True):
        (tmp_path / f"{job.name}.hex").write_text("".join(f"{code:x}\n" for code in codes))
        text = job.source("systemverilog")
        x, y = (text.split(f"{port} [")[1].split(":")[0] for port in ["(input", "output"])
        bench = f"""{text}{bench}
            reg [{x}:0] all_{job.name} [0:{len(codes) - 1}]; reg [{x}:0] x_{job.name}; wire [{y}:0] y_{job.name};
            {job.name} unit_{job.name}(x_{job.name}, y_{job.name});
            initial begin
                #1 $readmemh("{tmp_path}/{job.name}.hex", all_{job.name});
                for (int n = 0; n < {len(codes)}; n++) begin
                    x_{job.name} = all_{job.name}[n]; #1 $display("{job.name} %x", y_{job.name});
                end
            end"""
    (tmp_path / "bench.sv").write_text(bench + "\ninitial #1000000 $finish;\nendmodule\n")
    lines = [line.split() for line in run(*build(tmp_path / "bench.sv")).splitlines()]
    for job, codes in zip(chosen, inputs, strict=True):
        job.check(codes, [int(words[1], 16) for words in lines if words[0] == job.name])


def test_systemverilog_under_icarus(tmp_path):
    def build(source):
        run("iverilog", "-g2012", "-Wall", "-o", tmp_path / "bench", source)
        return ["vvp", tmp_path / "bench"]

    simulate(tmp_path, jobs(10, seed=3), build)


@pytest.mark.emitted
def test_systemverilog_under_verilator(tmp_path):
    def build(source):
        run("verilator", "--binary", "--timing", "--top-module", "bench", "--Mdir", tmp_path, source)
        return [tmp_path / "Vbench"]

    simulate(tmp_path, jobs(30, seed=4), build)


@pytest.mark.emitted
def test_yosys_synthesizes_gates_alone(tmp_path):
    for job in jobs(12, seed=5):
        (tmp_path / "unit.sv").write_text(job.source("systemverilog"))
        steps = f"read_verilog -sv {tmp_path}/unit.sv; synth -top {job.name}; check -assert"
        run("yosys", "-q", "-p", steps + "; select -assert-none t:*DFF* t:*LATCH*")


def test_mlir_under_its_runner():
    for job in jobs(12, seed=6):
        text, codes = job.source("mlir"), job.inputs()
        x, y = text.split("%x: ")[1].split(")")[0], text.split(") -> ")[1].split()[0]
        table = f"memref<{len(codes)}x{x}>"
        program = f"""{text}
            memref.global constant @codes : {table} = dense<{codes}>
            llvm.mlir.global constant @format("%lx\\0A\\00")
            llvm.func @printf(!llvm.ptr, ...) -> i32
            func.func @main() {{
                %codes = memref.get_global @codes : {table}
                %format = llvm.mlir.addressof @format : !llvm.ptr
                affine.for %n = 0 to {len(codes)} {{
                    %x = memref.load %codes[%n] : {table}
                    %y = func.call @{job.name}(%x) : ({x}) -> {y}
                    %wide = arith.{"bitcast" if y == "i64" else "extui"} %y : {y} to i64
                    llvm.call @printf(%format, %wide) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i64) -> i32
                }}
                return
            }}"""
        passes = ["--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts"]
        output = run("mlir-runner-22", "--entry-point-result=void", text=run("mlir-opt-22", *passes, text=program))
        job.check(codes, [int(line, 16) for line in output.split()])


@pytest.mark.emitted
def test_triton_in_its_interpreter(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    import torch

    for job in jobs(30, seed=7):
        path, codes = tmp_path / f"{job.name}.py", job.inputs()
        path.write_text(f"""{job.source("triton")}

@triton.jit
def kernel(source, target, count):
    places = tl.program_id(0) * 4096 + tl.arange(0, 4096)
    tl.store(target + places, {job.name}(tl.load(source + places, places < count)), places < count)
""")
        spec = importlib.util.spec_from_file_location(job.name, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        source = torch.from_numpy(np.array(codes, np.uint64).view(np.int64))
        module.kernel[(len(codes) // 4096 + 1,)](source, target := torch.empty_like(source), len(codes))
        job.check(codes, target.numpy().view(np.uint64).tolist())


@pytest.mark.emitted
def test_nvrtc_compiles_the_c():
    import nvidia.cuda_nvrtc

    nvrtc, chosen = ctypes.CDLL(f"{nvidia.cuda_nvrtc.__path__[0]}/lib/libnvrtc.so.12"), jobs(40, seed=8)
    calls = "".join(f"x[{n}] = {job.name}(x[{n}]);" for n, job in enumerate(chosen))
    source = "".join(job.source("c") for job in chosen) + f"__global__ void kernel(uint64_t *x) {{ {calls} }}"
    program, log = ctypes.c_void_p(), ctypes.create_string_buffer(1 << 20)
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"casts.cu", 0, None, None) == 0
    status = nvrtc.nvrtcCompileProgram(program, 0, None)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.value) == (0, b"")


@pytest.mark.emitted
@pytest.mark.parametrize("target", [*NARROW.split(), "f8E5M3FNU", "f16", "bf16", "tf32"])
def test_c_on_every_f32(target, tmp_path):
    import everyfloat as ef

    text, size = ef.emit("f32", target), np.dtype(np.min_scalar_type(2 ** ef.Format(target).bits - 1))
    # An array holds a code of tf32 in the top of its word.
    shift = 13 if target == "tf32" else 0
    text += f"""void all(uint32_t first, uint{8 * size.itemsize}_t *y) {{
        for (uint32_t n = 0; n < 1 << 18; n++) y[n] = cast(first + n) << {shift}; }}"""
    run("cc", "-O3", "-march=native", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "cast.so", text=text)
    function, codes = ctypes.CDLL(tmp_path / "cast.so").all, np.arange(1 << 18, dtype=np.uint32)
    found = np.empty(1 << 18, size)
    for first in range(0, 1 << 32, 1 << 18):
        function(ctypes.c_uint32(first), found.ctypes.data_as(ctypes.c_void_p))
        assert np.array_equal(found, ef.cast(codes.view(np.float32), target, threads=1).view(size)), hex(first)
        codes += 1 << 18


def test_a_name_stays_out_of_the_code(tmp_path):
    definition = tmp_path / "mine.toml"
    definition.write_text('name = "x_y"\nexponent_bits = 3\nprecision = 4\nbias = 3\ninfinity = true\nnan = "ieee"\n')
    assert "x_y" not in run(COMMAND, "emit", "f32", "--to", definition)
    for words, cause in [(["--lang", "rust"], "possible values"), (["--name", "a*/"], "cannot be a name")]:
        done = subprocess.run([COMMAND, "emit", "f32", "--to", "f16", *words], capture_output=True, text=True)
        assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True)
