"""Asks the real libraries about the edges, and rewrites the table of their disagreements in docs/profiles.md."""

import re
from pathlib import Path

import numpy as np
from libraries import DTYPES, LIBRARIES, code_type
from test_profiles import UNTESTED, decode, run

PAGE = Path(__file__).parents[2] / "docs/profiles.md"

SINGLES = {"NaN": 0x7FC00000, "-NaN": 0xFFC00000, "signalling NaN": 0x7FA00000} | {
    text: np.float32(text).view(np.uint32) for text in ["inf", "1e6", "1.25", "0", "-1.25"]
}


def cases():
    for target in DTYPES:
        for label, code in SINGLES.items():
            if not target.startswith("f6"):
                yield "f32", label, code, target
    for source in DTYPES:
        if np.dtype(DTYPES[source]).itemsize == 1 and np.isnan(nan := np.array([np.nan], DTYPES[source])):
            yield source, "NaN", nan.view(np.uint8)[0], "f32"


def cell(code, target):
    return f"`{code[0]:0{2 * code.itemsize}X}` {decode(code, target)[0]:.6g}".replace("nan", "NaN")


def table():
    rows = [["cast", "input", "everyfloat", *LIBRARIES], ["---"] * (3 + len(LIBRARIES))]
    for source, label, code, target in cases():
        # A whole vector of them, since some libraries treat a lone element differently.
        inputs, cells, answers = np.full(64, code, code_type(source)), [], set()
        for profile, library in LIBRARIES.items():
            cast = None if profile in UNTESTED and UNTESTED[profile](source, target) else library(source, target)
            if cast:
                theirs = cast(inputs)[:1]
                is_fault = theirs[0] != run(inputs, source, target, "--like", profile)[0]
                answers.add(theirs[0])
            cells.append(cell(theirs, target) + " †" * int(is_fault) if cast else "")
        if len(answers) > 1:
            row = [f"{source} → {target}", label, cell(run(inputs, source, target)[:1], target), *cells]
            if same := [other for other in rows if (other[0], other[2:]) == (row[0], row[2:])]:
                same[0][1] += f", {label}"
            else:
                rows.append(row)
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def page():
    """The page as it should be."""
    return re.sub(r"(?m)^\| cast \| input .*\n(\|.*\n)*", lambda _: table(), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
