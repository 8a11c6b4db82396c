"""Fits bf16 weights by small steps, which rounding to nearest drops and stochastic rounding keeps on average."""

import numpy as np

import everyfloat as ef

rng = np.random.default_rng(0)
inputs = rng.normal(size=(1024, 256)).astype(np.float32)
targets = inputs @ rng.uniform(2, 4, 256).astype(np.float32) + rng.normal(size=1024).astype(np.float32)

for format, mode in [("f32", "nearest-even"), ("bf16", "nearest-even"), ("bf16", "stochastic")]:
    context, weights = ef.Context(format, round=mode), ef.cast(np.zeros(256), format)
    for step in range(4000):
        errors = inputs @ ef.cast(weights, "f32") - targets
        update = -0.01 * (errors @ inputs) / len(errors)
        context.add(weights, update, out=weights, seed=step if mode == "stochastic" else None)
    print(f"{format} {mode}: loss {np.mean(errors**2):.2f}")
