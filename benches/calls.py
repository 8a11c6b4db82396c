"""Times calls on Python's numbers beside gmpy2, and lines of test vectors beside `wc`. Install the package first.

`LC_ALL=C wc -w` stands in for Berkeley TestFloat, whose generator takes 1.2 times as long on the same lines, and whose
verifier takes 0.77 times. It runs the command that `EVERYFLOAT` names, or the release build.
"""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import gmpy2
import numpy as np
from tables import ROOT, median_calls, table

import everyfloat as ef

LINES = 4_000_000
COMMAND = os.environ.get("EVERYFLOAT", ROOT / "target/release/everyfloat")


def run(source: Path | str, *command: Path | str) -> None:
    with open(source, "rb") as lines:
        environment = os.environ | {"LC_ALL": "C"}
        subprocess.run(command, stdin=lines, stdout=subprocess.DEVNULL, env=environment, check=True)


def main() -> None:
    rows = []
    ours, theirs = ef.Context("f32"), gmpy2.ieee(32)
    for name, numbers, target in ("add", (1.7, 2.3), 0.5), ("exp", (1.7,), 2):
        times = median_calls([partial(getattr(it, name), *numbers) for it in (ours, theirs)], 0.05)
        rows.append([f"`{name}` on Python numbers", f"{times[0]:.0f}", f"{times[1] / times[0]:.2f}", f"{target}"])
    with tempfile.TemporaryDirectory() as folder:
        vectors, operands = Path(folder, "vectors"), Path(folder, "operands")
        generate = [COMMAND, "vectors", "add", "f32", "--count", str(LINES)]
        vectors.write_bytes(subprocess.check_output(generate))
        inputs = subprocess.check_output([*generate, "--inputs-only"])
        operands.write_bytes(b"0x" + inputs.replace(b" ", b" 0x").replace(b"\n", b"\n0x")[:-2])
        jobs = {
            "vectors": (partial(run, os.devnull, *generate), 1.2),
            "check": (partial(run, vectors, COMMAND, "check", "add", "f32"), 0.77),
            "eval": (partial(run, operands, COMMAND, "eval", "add", "f32", "--hex"), 1.2),
        }
        *times, counting = median_calls([job for job, _ in jobs.values()] + [partial(run, vectors, "wc", "-w")], 0)
        for (name, (_, factor)), own in zip(jobs.items(), times, strict=True):
            rows.append([f"`{name}` of f32 `add`, a line", f"{own / LINES:.0f}", f"{factor * counting / own:.2f}", "2"])
    table("Calls and lines", ["job", "ns", "the peer's time over ours", "target"], rows)
    start = time.perf_counter()
    report = ef.check(np.negative, "f32", operation="neg", count=2**32)
    print(f"A sweep of {report.cases:,} inputs from Python took {time.perf_counter() - start:.1f} s.")


if __name__ == "__main__":
    main()
