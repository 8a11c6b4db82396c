"""Compares the ml_dtypes, torch and cuda profiles with their libraries on all 2^32 f32 inputs.

It covers each format of 8 bits or fewer that the library has. Name profiles to run only those.
"""

import sys
import time

import numpy as np
from libraries import BITS, LIBRARIES

import everyfloat

CHUNK = 1 << 16


def mismatches(profile, target, theirs):
    inputs, count = np.arange(CHUNK, dtype=np.uint32), 0
    for _ in range(2**32 // CHUNK):
        ours = everyfloat.cast(inputs.view(np.float32), target, like=profile, threads=1).view(np.uint8)
        wrong = ours != theirs(inputs)
        if wrong.any():
            if not count:
                print(f"the first mismatch is at {inputs[wrong][0]:08X}")
            count += np.count_nonzero(wrong)
        inputs += CHUNK
    assert inputs[0] == 0
    return count


def main():
    total = 0
    for profile in sys.argv[1:] or ["ml_dtypes", "torch", "cuda"]:
        if profile == "torch":
            import torch

            # The chunks are too small to share.
            torch.set_num_threads(1)
        for target in BITS:
            if BITS[target] <= 8 and (theirs := LIBRARIES[profile]("f32", target)):
                start, count = time.monotonic(), mismatches(profile, target, theirs)
                print(f"{profile:10} {target:14} {count} mismatches, {time.monotonic() - start:.0f} s", flush=True)
                total += count
    return int(total > 0)


if __name__ == "__main__":
    sys.exit(main())
