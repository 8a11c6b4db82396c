"""`everyfloat size` beside mlir-opt-22 on generated types: the same verdict and the same printed form.

The environment variable EVERYFLOAT names the binary, and TYPES_SEED changes the cases.
"""

import json
import os
import random
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("EVERYFLOAT", ROOT / "target" / "debug" / "everyfloat")
SEED = int(os.environ.get("TYPES_SEED", "1"))

# MLIR 22 predates f8E5M3FNU.
FLOATS = sorted({path.stem for path in (ROOT / "formats").glob("*.toml")} - {"f8E5M3FNU"})


def ours(text):
    result = subprocess.run([BINARY, "size", "--json", "--", text], capture_output=True, text=True, check=False)
    assert result.returncode in (0, 2), (text, result.stderr)
    return json.loads(result.stdout) if result.returncode == 0 else None


def mlir(operations):
    """Maps the index of each operation that MLIR accepts to what it prints after the name."""
    source = "\n// -----\n".join(f'"case.n{index}"{operation}' for index, operation in enumerate(operations))
    command = ["mlir-opt-22", "--allow-unregistered-dialect", "--split-input-file", "--mlir-print-local-scope"]
    result = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
    assert result.returncode in (0, 1), result.stderr[-2000:]
    return {int(index): rest for index, rest in re.findall(r'"case\.n(\d+)"(.*)', result.stdout.decode())}


def compare(texts):
    """Checks that both agree on every text, and returns the share that is valid."""
    theirs = mlir(f"() : () -> (none, {text}, none)" for text in texts)
    differences = []
    for index, text in enumerate(texts):
        printed = theirs[index].removeprefix("() : () -> (none, ").removesuffix(", none)") if index in theirs else None
        report = ours(text)
        if (report and report["type"]) != printed:
            differences.append((text, report and report["type"], printed))
    assert not differences, "\n\n".join("\n".join(map(str, case)) for case in differences[:10])
    return len(theirs) / len(texts)


class Generator(random.Random):
    """Writes types that are mostly valid. It never puts a tensor in a tensor, which only we accept."""

    def some(self, make, most=3):
        return ", ".join(make() for _ in range(self.randint(0, most)))

    def one(self, *makers):
        return self.choice(makers)()

    def number(self):
        integer = self.choice(["i", "si", "ui"]) + self.choice(["0", "1", "4", "08", "32", "64", "79", "128"])
        return self.choice([self.choice(FLOATS), integer])

    def scalar(self):
        return self.choice([self.number()] * 6 + ["index", "none", "!a.b", "!a<b>", '!a<"x>">', "!a.b<(c) -> [d]>"])

    def shape(self, rank, odd):
        return "".join(self.choice(["1", "2", "03", "16", "0", odd, odd]) + "x" for _ in range(rank))

    def element(self):
        return self.one(self.scalar, self.scalar, self.vector, lambda: f"complex<{self.scalar()}>")

    def vector(self):
        return f"vector<{self.shape(self.randint(0, 2), '[4]')}{self.scalar()}>"

    def tensor(self):
        shape = self.choice(["*x"] + [self.shape(self.randint(0, 3), "?")] * 6)
        return f"tensor<{shape}{self.element()}{self.choice(['', ', ' + self.attribute(2)])}>"

    def memref(self):
        rank = self.randint(0, 3)
        shape = self.choice(["*x"] + [self.shape(rank, "?")] * 6)
        rank += self.random() < 0.1
        layout = self.choice(["", ", " + self.strided(rank), ", " + self.affine_map(rank, 1)])
        space = self.choice(["", "", ", 0", ", 3", ', "a"', ", " + self.integer(), ", {b, a}", ", [1]"])
        element = self.memref() if self.random() < 0.1 else self.element()
        return f"memref<{shape}{element}{layout}{space}>"

    def strided(self, rank):
        values = ["?", "0", "1", "-3", "0x10"]
        offset = self.choice(["", ", offset: " + self.choice(values)])
        return f"strided<[{', '.join(self.choices(values, k=rank))}]{offset}>"

    def affine_map(self, rank, depth):
        names = ["i", "j", "k", "l"][:rank]
        results = self.choice([", ".join(names)] + [self.some(lambda: self.affine([*names, "m", "n"], depth))] * 3)
        return f"affine_map<({', '.join(names)})[m, n] -> ({results})>"

    def affine(self, names, depth):
        if depth == 0:
            return self.choice([*names, *names, "0", "1", "2", "4", "6"])
        left, right = (self.affine(names, self.randrange(depth)) for _ in range(2))
        factor = self.choice(["2", "2", "4", "4", "3", "1", "0", "-1", "-2", "m", "(n + 1)", "(m * 2)"])
        operator = self.choice(["*", "*", "floordiv", "ceildiv", "mod"])
        remainder = f"{right} + ({left}) - (({left}) floordiv {factor}) * {factor}"
        forms = [f"{left} + {right}", f"{left} - {right}", f"{left} {operator} {factor}", f"{factor} * {left}"]
        return self.choice(["{}", "({})", "({})", "-({})"]).format(self.choice([*forms * 3, remainder]))

    def integer(self):
        value = self.choice(["0", "1", "-1", "-0", "127", "128", "-128", "-129", "0xFF", "256", str(2**63), str(2**64)])
        return value + self.choice(["", "", " : i1", " : i8", " : si8", " : ui8", " : index", " : i79", " : i0"])

    def attribute(self, depth):
        leaves = ["true", "false", "unit", r'"a\n\41\\é"', '"a" : i8', "#a.b", "#a<b<c>>", '@a::@"b c"', "1.5"]
        leaves += ["-0.25 : bf16", "1.e10 : f32", "0x7C00 : f16", "1 : f32", "dense<1> : vector<2xi8>"]
        if depth == 0 or self.random() < 0.6:
            return self.choice([*leaves, *(self.integer() for _ in range(8)), self.element(), self.affine_map(1, 1)])
        keys = ["b", "a", '"c d"', '"a"', "z.y"]
        return self.one(
            lambda: f"[{self.some(lambda: self.attribute(depth - 1))}]",
            lambda: "{" + self.some(lambda: self.choice(keys) + " = " + self.attribute(depth - 1)) + "}",
        )

    def type(self, depth=2):
        if depth == 0 or self.random() < 0.8:
            return self.one(self.element, self.tensor, self.memref)
        members, results = (self.some(lambda: self.type(depth - 1), 2) for _ in range(2))
        return self.choice([f"tuple<{members}>", f"({members}) -> ({results})", f"({members}) -> {self.scalar()}"])

    def damaged(self):
        """A type with one token dropped, doubled, replaced or followed by a space."""
        text = self.type()
        # We do not look inside a dense attribute, and MLIR misprints some bodies of unknown dialects.
        if re.search("dense|[!#]a", text):
            return self.damaged()
        tokens = re.findall(r"(?:\d+|->|x|[a-zA-Z]\w*|\S) ?", text)
        index = self.randrange(len(tokens))
        other = self.choice(["<", ">", "x", "?", "*", "-", "[", ")", ":", "7", "f32"])
        tokens[index] = self.choice(["", tokens[index] * 2, other, tokens[index] + " "])
        return "".join(tokens)


def test_generated_types():
    generator = Generator(SEED)
    assert 0.4 < compare([generator.type() for _ in range(1500)]) < 0.9


def test_damaged_types():
    generator = Generator(SEED)
    assert 0.05 < compare([generator.damaged() for _ in range(1500)]) < 0.5


def test_affine_maps():
    generator = Generator(SEED)
    assert compare([f"memref<2x2xf32, {generator.affine_map(2, 6)}>" for _ in range(1500)]) > 0.9


def test_dense_bytes_is_the_one_length_that_mlir_reads():
    elements = [*FLOATS, "i1", "ui1", "i4", "i9", "i79", "index", "complex<i1>", "complex<tf32>"]
    types = [f"tensor<3x11x{element}>" for element in elements]
    cases = [(text, ours(text)["dense_bytes"] + excess) for text in types for excess in (-1, 0, 1)]
    accepted = mlir(f'() {{a = dense<"0x{"01" * length}"> : {text}}} : () -> ()' for text, length in cases)
    assert [cases[index] for index in sorted(accepted)] == cases[1::3]
