"""Writes tiny.safetensors: random weights in the shape of a one-layer model."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

SHAPES = {
    "embedding.weight": (64, 32),
    "layer.up.weight": (64, 32),
    "layer.up.bias": (64,),
    "layer.down.weight": (32, 64),
    "layer.down.bias": (32,),
}


def main() -> None:
    random = np.random.default_rng(0)
    tensors: dict[str, np.ndarray] = {
        name: random.normal(0, 0.2, shape).astype(np.float32) for name, shape in SHAPES.items()
    }
    tensors["layer.norm.weight"] = random.normal(1, 0.1, 32).astype(np.float32)
    tensors["position_ids"] = np.arange(16, dtype=np.int64)
    save_file(tensors, Path(__file__).with_name("tiny.safetensors"), {"format": "pt"})


if __name__ == "__main__":
    main()
