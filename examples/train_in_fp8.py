"""Trains a small transformer with fp8 weights and gradients, eagerly and under `torch.compile` with no graph break."""

import torch
from torch import Tensor, nn

import everyfloat as ef

WIDTH, LENGTH, TOKENS = 32, 8, 16


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        weight = ef.fake_quantize(self.weight, "f8E4M3FN", gradient="mxfp8-e5m2")
        return nn.functional.linear(x, weight, self.bias)


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(TOKENS, WIDTH), nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.attention, self.head = Linear(WIDTH, 3 * WIDTH), Linear(WIDTH, TOKENS)
        self.layers = nn.Sequential(nn.LayerNorm(WIDTH), Linear(WIDTH, 4 * WIDTH), nn.GELU(), Linear(4 * WIDTH, WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        """The loss in learning to reverse a sequence."""
        x = self.tokens(tokens) + self.places
        x = x + nn.functional.scaled_dot_product_attention(*self.attention(x).chunk(3, dim=-1))
        return nn.functional.cross_entropy(self.head(x + self.layers(x)).mT, tokens.flip(-1))


for name in ["eager", "compiled"]:
    torch.manual_seed(0)
    model = Transformer()
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    run = torch.compile(model, fullgraph=True) if name == "compiled" else model
    for step in range(401):
        optimizer.zero_grad()
        (loss := run(torch.randint(TOKENS, (64, LENGTH)))).backward()
        optimizer.step()
        if step % 200 == 0:
            print(f"{name} step {step}: loss {loss.item():.4f}")
