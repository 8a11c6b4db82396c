"""What the benchmarks share: the project's folder, timing, and printing a table in Markdown."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def table(title: str, head: list[str], rows: Iterable[list[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)


def median_calls(contenders: Sequence[Callable[[], object]], seconds: float = 0.01) -> list[float]:
    """The median call of each in nanoseconds. They take turns, for about so long each."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(5):
        for own, call in zip(times, contenders, strict=True):
            start = time.perf_counter_ns()
            call()
            # Short calls are timed in batches, which hides the time of the clock.
            batch, end = range(max(1, 20_000 // (time.perf_counter_ns() - start))), start + seconds * 2e8
            while True:
                start = time.perf_counter_ns()
                for _ in batch:
                    call()
                own.append((time.perf_counter_ns() - start) / len(batch))
                if start >= end:
                    break
    return [statistics.median(own) for own in times]
