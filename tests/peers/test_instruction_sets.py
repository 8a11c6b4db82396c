"""This processor's instructions, and AArch64's and RISC-V's under qemu, pass under their own profiles and no others.

Each instruction gets the first hard vectors in a few settings. EVERYFLOAT_EXHAUSTIVE=1 tries all, in every setting.
"""

import functools
import itertools
import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from test_arithmetic import COMMAND

EXHAUSTIVE = os.environ.get("EVERYFLOAT_EXHAUSTIVE") == "1"
MODES = ["nearest-even", "toward-zero", "down", "up"]
ARM = ["aarch64-linux-gnu-gcc", "-march=armv8.6-a+fp16+bf16"], ["qemu-aarch64", "-cpu", "max"]
RISCV = ["riscv64-linux-gnu-gcc", "-march=rv64gc_zfh"], ["qemu-riscv64", "-cpu", "rv64,Zfh=true"]
# The compiler, the emulator, the rounding modes and the ways of flushing.
MACHINES = {
    "x86-sse": (["gcc"], [], MODES, ["keep", "flush", "flush-inputs", "flush-results"]),
    "aarch64": (*ARM, MODES, ["keep", "flush"]),
    "aarch64-dn": (*ARM, MODES, ["keep", "flush"]),
    "riscv": (*RISCV, [*MODES, "nearest-away"], ["keep"]),
}


def output(command, text=None):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


@functools.cache
def vectors(instruction):
    """The operands' lines, and how many digits a result has."""
    command = [COMMAND, "vectors", *instruction.split()]
    digits = len(output([*command, "--count", "1"]).split()[-2])
    return output([*command, "--hard", "--inputs-only", *([] if EXHAUSTIVE else ["--count", "4000"])]), digits


class Machine:
    def __init__(self, profile, folder):
        compiler, emulator, self.modes, self.flushes = MACHINES[profile]
        source = Path(__file__).with_name("instructions.c")
        output([*compiler, "-O1", "-Wall", "-Wextra", "-Werror", "-static", source, "-o", folder / "instructions"])
        self.profile, self.command = profile, [*emulator, folder / "instructions"]
        self.instructions = output(self.command).splitlines()

    def check(self, instruction, like, mode="nearest-even", flush="keep"):
        lines, digits = vectors(instruction)
        default_nan = int(self.profile == "aarch64-dn")
        answers = output([*self.command, instruction, mode, flush, str(default_nan), str(digits)], lines)
        options = ["--round", mode, "--subnormals", flush, "--count", str(lines.count("\n"))]
        command = [COMMAND, "check", *instruction.split(), *options, "--json", *(["--like", like] if like else [])]
        return json.loads(subprocess.run(command, input=answers, capture_output=True, text=True).stdout)


@pytest.fixture(scope="module", params=MACHINES)
def machine(request, tmp_path_factory):
    if request.param == "x86-sse" and platform.machine() != "x86_64":
        pytest.skip("this is no x86 processor")
    return Machine(request.param, tmp_path_factory.mktemp("machine"))


def test_every_instruction_passes_with_exact_nans_and_flags(machine):
    runs = cases = 0
    for index, instruction in enumerate(machine.instructions):
        settings = list(itertools.product(machine.modes, machine.flushes))
        if not EXHAUSTIVE:
            # Every way of flushing, with the modes by turns.
            settings = list(zip((machine.modes * 2)[index % len(machine.modes) :], machine.flushes, strict=False))
        for mode, flush in settings:
            report = machine.check(instruction, machine.profile, mode, flush)
            assert report["passed"] and report["cases_with_flags"] == report["cases"], (
                instruction,
                mode,
                flush,
                report,
            )
            runs, cases = runs + 1, cases + report["cases"]
    print(f"{machine.profile}: {len(machine.instructions)} instructions, {runs} runs, {cases} cases")
    assert len(machine.instructions) >= 36


def test_it_fails_under_each_other_profile_and_the_diagnosis_names_its_own(machine):
    for like in {*MACHINES, "wasm"} - {machine.profile}:
        telling = ["to_signed f32 --bits 32", "convert f64 --to f32", "add f32"]
        failed = next(report for it in telling if not (report := machine.check(it, like))["passed"])
        assert any(f"(--like {machine.profile})" in it["description"] for it in failed["diagnoses"]), (like, failed)


# Takes a module in hex and the digits of a result, and answers each line with the module's function on 64-bit codes.
NODE = """
const [hex, digits] = process.argv.slice(1), lines = require("fs").readFileSync(0, "utf8").trim().split("\\n");
const { f } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(hex, "hex"))).exports;
const run = (line) => BigInt.asUintN(4 * digits, f(...`${line} 0`.split(" ").map((word) => BigInt(`0x${word}`))));
console.log(lines.map((line) => `${line} ${run(line).toString(16)}`).join("\\n"));
"""
# The opcodes from an i64 to each type, and back.
CASTS = {"f32": ("a7be", "bcad"), "f64": ("bf", "bd"), "i32": ("a7", "ad")}
WASM = [
    ("add f32", "92", ["f32", "f32"], "f32"),
    ("div f64", "a3", ["f64", "f64"], "f64"),
    ("sqrt f32", "91", ["f32"], "f32"),
    ("minimum f32", "96", ["f32", "f32"], "f32"),
    ("maximum f64", "a5", ["f64", "f64"], "f64"),
    ("copysign f32", "98", ["f32", "f32"], "f32"),
    ("roundeven f64", "9e", ["f64"], "f64"),
    ("convert f64 --to f32", "b6", ["f64"], "f32"),
    ("to_signed f32 --bits 32 --round toward-zero", "fc00", ["f32"], "i32"),
]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(("instruction", "opcode", "operands", "result"), WASM)
def test_webassembly_gives_only_the_nans_that_it_may(instruction, opcode, operands, result):
    def sized(text):
        return f"{len(text) // 2:02x}{text}"

    code = "".join(f"20{index:02x}{CASTS[it][0]}" for index, it in enumerate(operands)) + opcode + CASTS[result][1]
    # The sections of types, functions, exports and code, for one function from two i64 to one.
    sections = {1: "0160027e7e017e", 3: "0100", 7: "0101660000", 10: "01" + sized(f"00{code}0b")}
    module = "0061736d01000000" + "".join(f"{number:02x}{sized(text)}" for number, text in sections.items())
    lines, digits = vectors(instruction)
    answers = output(["node", "--eval", NODE, module, str(digits)], lines)
    count = ["--count", str(len(answers.splitlines()))]
    assert "no mismatches" in output([COMMAND, "check", *instruction.split(), *count, "--like", "wasm"], answers)
