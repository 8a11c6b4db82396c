"""Times an optimizer's step on bf16 weights: our stochastic `add`, beside PyTorch adding random bits to an f32 sum."""

import torch
from tables import median_calls, table

import everyfloat as ef


def step_in_pytorch(weights: torch.Tensor, update: torch.Tensor) -> None:
    bits = weights.float().add_(update).view(torch.int32)
    weights.copy_(bits.add_(torch.randint_like(bits, 1 << 16)).bitwise_and_(-1 << 16).view(torch.float32))


def row(count: int, threads: int) -> list[str]:
    torch.set_num_threads(threads)
    weights, update = torch.randn(count).bfloat16(), (torch.randn(count) / 1e4).bfloat16()
    add = ef.Context("bf16", round="stochastic").add
    jobs = [lambda: add(weights, update, out=weights, threads=threads), lambda: step_in_pytorch(weights, update)]
    ours, theirs = median_calls(jobs, 0.05)
    return [f"{count:,}", f"{threads}", f"{ours / count:.2f}", f"{theirs / ours:.2f}"]


rows = [row(count, threads) for count in (1 << 12, 1 << 16, 1 << 23) for threads in (1, 2)]
table("Stochastic add", ["elements", "threads", "ns each", "the peer's time over ours"], rows)
