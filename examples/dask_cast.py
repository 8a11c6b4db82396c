"""Casts a chunked array on a Dask cluster, with stochastic rounding that does not depend on the chunks.

pip install . 'dask[array,distributed]' && python examples/dask_cast.py
"""

from typing import Any

import dask.array as da
import numpy as np
from distributed import Client

import everyfloat


def cast_chunked(x: da.Array, to: everyfloat.Context, seed: int) -> da.Array:
    """`everyfloat.cast(x, to, round="stochastic", seed=seed)`, chunk by chunk."""

    def cast_chunk(chunk: Any, block_info: Any) -> Any:
        start = [begin for begin, _ in block_info[0]["array-location"]]
        offset = int(np.ravel_multi_index(start, block_info[0]["shape"]))
        return everyfloat.cast(chunk, to, round="stochastic", seed=seed, offset=offset, threads=1)

    # One offset places a chunk only if its elements follow one another in C order, so chunks take whole rows.
    rows = x.rechunk({axis: -1 for axis in range(1, x.ndim)})
    return rows.map_blocks(cast_chunk, meta=np.empty((0,) * x.ndim, to.format.dtype))


def main() -> None:
    values = np.random.default_rng(0).standard_normal((1000, 1000), np.float32)
    fp8 = everyfloat.Context("f8E4M3FN", overflow="saturate")
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        chunked = cast_chunked(da.from_array(values, chunks=(137, 400)), fp8, seed=7).compute()
        workers = len(client.nthreads())
    whole = everyfloat.cast(values, fp8, round="stochastic", seed=7)
    different = np.count_nonzero(chunked.view(np.uint8) != whole.view(np.uint8))
    print(f"{chunked.size} values of {chunked.dtype} on {workers} workers: {different} differ from one call's")


if __name__ == "__main__":
    main()
