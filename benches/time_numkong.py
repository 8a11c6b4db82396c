"""Times NumKong's casts from f32 for the criterion benchmark.

It first prints the formats that it has. Then it answers each line `FORMAT LENGTH CALLS` with the seconds taken.
"""

import functools
import sys
import time
from typing import Any

import numkong
import numpy as np

DTYPES = {"f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2", "bf16": "bf16", "f16": "f16"}


@functools.lru_cache(maxsize=1)
def buffers(dtype: str, length: int) -> tuple[Any, Any]:
    values = np.resize(np.random.default_rng(0).standard_normal(65_536, np.float32), length)
    return values, numkong.astype(values, dtype)


def main() -> None:
    print(*DTYPES, flush=True)
    for line in sys.stdin:
        name, length, calls = line.split()
        dtype = DTYPES[name]
        values, output = buffers(dtype, int(length))
        start = time.perf_counter()
        for _ in range(int(calls)):
            numkong.astype(values, dtype, out=output)
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
