"""BERT-base in plain PyTorch, for a machine that may not have Transformers."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

VOCABULARY, WIDTH, HEADS, INNER, POSITIONS, DROPOUT = 30522, 768, 12, 3072, 512, 0.1


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.project, self.merge = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.contract = nn.Linear(WIDTH, INNER), nn.Linear(INNER, WIDTH)
        self.attention_norm, self.output_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x: Any, mask: Any) -> Any:
        query, key, value = self.project(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        context = functional.scaled_dot_product_attention(query, key, value, mask, DROPOUT)
        attended = self.merge(context.transpose(1, 2).flatten(2))
        x = self.attention_norm(x + functional.dropout(attended, DROPOUT))
        transformed = self.contract(functional.gelu(self.expand(x)))
        return self.output_norm(x + functional.dropout(transformed, DROPOUT))


class Classifier(nn.Module):  # type: ignore[misc]
    def __init__(self, layers: int) -> None:
        super().__init__()
        self.words, self.types = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(2, WIDTH)
        self.positions, self.norm = nn.Embedding(POSITIONS, WIDTH), nn.LayerNorm(WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(layers))
        self.pooler, self.head = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2)

    def forward(self, ids: Any, padded: bool) -> Any:
        """The loss. Id 0 is padding; without any there is no mask, which allows faster kernels."""
        x = self.words(ids) + self.types.weight[0] + self.positions.weight[: ids.size(1)]
        x = functional.dropout(self.norm(x), DROPOUT)
        mask = (ids != 0)[:, None, None] if padded else None
        for layer in self.layers:
            x = layer(x, mask)
        logits = self.head(functional.dropout(torch.tanh(self.pooler(x[:, 0])), DROPOUT))
        return functional.cross_entropy(logits, ids[:, 0] % 2)
