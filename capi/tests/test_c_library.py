"""The installed library: its packages, its symbols, and the programs in C and C++ beside this file."""

import re
import subprocess

import pytest
from installed import BINARY, CAPI, PREFIX, ROOT, build, pkg_config, run

EXAMPLES = sorted((CAPI / "examples").glob("*.c"))
TESTS = CAPI / "tests"
LLVM = "/usr/lib/llvm-22"


def under_valgrind(program):
    run("valgrind", "--quiet", "--error-exitcode=1", "--leak-check=full", "--errors-for-leak-kinds=all", program)


def is_shared(program):
    return "[libeveryfloat.so.1]" in run("readelf", "--dynamic", program)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_build_with_pkg_config(example, tmp_path):
    shared = build(example, tmp_path)
    assert is_shared(shared)
    under_valgrind(shared)
    static = build(example, tmp_path, package="everyfloat-static")
    assert not is_shared(static)
    run(static)


def test_examples_build_with_find_package(tmp_path):
    run("cmake", "-S", CAPI / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={PREFIX}")
    run("cmake", "--build", tmp_path)
    for example in EXAMPLES:
        shared, static = tmp_path / example.stem, tmp_path / f"{example.stem}_static"
        assert is_shared(shared) and not is_shared(static)
        run(shared)
        under_valgrind(static)


def test_a_program_can_be_wholly_static(tmp_path):
    run(build(EXAMPLES[0], tmp_path, "-static", *pkg_config("--static", "--libs", "everyfloat")))


@pytest.mark.parametrize("page", ["docs/c.md", "docs/apfloat.md"])
def test_the_manuals_programs_run(page, tmp_path):
    blocks = re.findall(r"^```(c|cpp)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        source = tmp_path / f"example.{language}"
        source.write_text(code)
        llvm = ["-isystem", f"{LLVM}/include", f"-L{LLVM}/lib", "-lLLVM"] if "<llvm/" in code else []
        run(build(source, tmp_path, *llvm))


def test_only_the_headers_functions_are_exported():
    def exported(library):
        return set(run("nm", "--dynamic", "--defined-only", "--just-symbols", PREFIX / "lib" / library).split())

    declared = set(re.findall(r"\b(ef_\w+)\(", (PREFIX / "include" / "everyfloat.h").read_text()))
    assert exported("libeveryfloat.so") == declared
    assert not exported("EveryfloatMLIR.so") & declared


def test_each_call_on_good_and_bad_input(tmp_path):
    program = build(TESTS / "calls.c", tmp_path, "-pthread")
    under_valgrind(program)
    run(program, "threads")


@pytest.mark.parametrize("exceptions", ["-fexceptions", "-fno-exceptions"])
def test_the_wrapper(exceptions, tmp_path):
    program = build(TESTS / "wrapper.cpp", tmp_path, exceptions)
    (under_valgrind if exceptions == "-fexceptions" else run)(program)


def test_apfloat_agrees_as_the_manual_says(tmp_path):
    run(build(TESTS / "apfloat.cpp", tmp_path, "-isystem", f"{LLVM}/include", f"-L{LLVM}/lib", "-lLLVM"))


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return build(TESTS / "vectors.c", tmp_path_factory.mktemp("vectors"))


def check_vectors(vectors, operation, source, target="", rounding="", more=""):
    bits, more = more.removeprefix("bits=") if "bits=" in more else "64", f"count=200 seed=5 {more}"
    options = [f"--{word}" for word in f"{rounding} {more}".split()] + ([f"--to={target}"] if target else [])
    expected = run(BINARY, "vectors", operation, source, *options)
    assert run(vectors, operation, source, target, bits, rounding, more) == expected, (operation, source)


@pytest.mark.parametrize(
    ("source", "rounding"),
    [("f8E4M3FN", "overflow=saturate round=up"), ("bf16", "subnormals=flush tininess=before-rounding"), ("f128", "")],
)
def test_every_operation_gives_the_commands_bits_and_flags(vectors, source, rounding):
    operations = run(vectors, "names", "operations").split()
    assert len(operations) > 100
    for operation in operations:
        check_vectors(vectors, operation, source, rounding=rounding, more="terms=9" * (operation in ("dot", "sum")))


def test_every_matrix_unit_does_too(vectors):
    units = run(vectors, "names", "units").split()
    assert len(units) == 8
    # This program has one format for all the operands, and CDNA3 has no accumulator of f16.
    for unit in set(units) - {"cdna3-mfma"}:
        check_vectors(vectors, "dot", "f16", rounding=f"like={unit}", more="terms=40")


def has_cast(profile, target):
    command = [BINARY, "eval", "convert", "f32", "1", f"--to={target}", f"--like={profile}"]
    return subprocess.run(command, capture_output=True).returncode == 0


def test_every_format_profile_and_width_does_too(vectors):
    for name in run(vectors, "names", "formats").split():
        check_vectors(vectors, "convert", name, "binary8p4se")
        check_vectors(vectors, "hypot", "f4E2M1FN", name, "round=odd")
    casts = [
        (name, to) for name in run(vectors, "names", "profiles").split() for to in ("f8E5M2", "f64", "binary8p4se")
    ]
    casts = [(name, to) for name, to in casts if has_cast(name, to)]
    assert len({name for name, _ in casts}) >= 11
    for profile, target in casts:
        check_vectors(vectors, "convert", "f32", target, f"like={profile}")
    for operation in ("add", "fma", "minnum", "to_signed"):
        check_vectors(vectors, operation, "f32", rounding="like=x86-sse subnormals=flush", more="hard")
    for operation in ("to_signed", "to_unsigned", "from_signed", "from_unsigned"):
        for bits in (1, 7, 65, 128):
            check_vectors(vectors, operation, "f32", rounding="round=toward-zero", more=f"bits={bits}")
    assert "mxfp4" in run(vectors, "names", "schemes").split()


def test_the_test_bench_passes_the_converter_and_names_a_planted_fault(tmp_path):
    folder = CAPI / "systemverilog"
    sources = [
        *pkg_config("--variable=systemverilog", "everyfloat"),
        folder / "f16_to_e4m3.sv",
        folder / "testbench.sv",
    ]
    link = run("pkg-config", "--libs", "everyfloat-static").strip()
    quick = ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"]
    run(
        "verilator",
        "--binary",
        "-Wall",
        *sources,
        "--top-module",
        "testbench",
        "-LDFLAGS",
        link,
        "--Mdir",
        tmp_path,
        *quick,
    )
    assert "65,536 cases" in run(tmp_path / "Vtestbench")
    # A failed simulation aborts, which must leave no core file.
    faulty = run("sh", "-c", 'ulimit -c 0; exec "$0" +ties_away', tmp_path / "Vtestbench", fails=True)
    assert "This explains every case:\n  it rounds nearest-away" in faulty
