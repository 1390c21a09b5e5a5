"""Weft's Transformer in PyTorch, with packed projections and fused attention."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass
class Config:
    vocab: int
    width: int
    feed_forward: int
    heads: int
    layers: int
    dropout: float


class Attention(nn.Module):
    def __init__(self, config: Config, *, cross: bool) -> None:
        super().__init__()
        width = config.width
        self.heads = config.heads
        self.norm = nn.LayerNorm(width)
        if cross:
            self.q_proj = nn.Linear(width, width)
            self.kv_proj = nn.Linear(width, 2 * width)
        else:
            self.qkv_proj = nn.Linear(width, 3 * width)
        self.out_proj = nn.Linear(width, width)

    def forward(
        self, x: Tensor, mask: Tensor | None, memory: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        if memory is None:
            parts = self.qkv_proj(self.norm(x)).chunk(3, -1)
        else:
            parts = (self.q_proj(self.norm(x)), *self.kv_proj(memory).chunk(2, -1))
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        y = functional.scaled_dot_product_attention(q, k, v, mask, is_causal=causal)
        return self.out_proj(y.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.width)
        self.up = nn.Linear(config.width, config.feed_forward)
        self.down = nn.Linear(config.feed_forward, config.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(self.up(self.norm(x)).relu())


class Layer(nn.Module):
    def __init__(self, config: Config, *, decoder: bool) -> None:
        super().__init__()
        self.self_attention = Attention(config, cross=False)
        if decoder:
            self.cross_attention = Attention(config, cross=True)
        self.feed_forward = FeedForward(config)
        self.drop = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, source_mask: Tensor | None, memory: Tensor | None) -> Tensor:
        if memory is None:
            x = x + self.drop(self.self_attention(x, source_mask))
        else:
            x = x + self.drop(self.self_attention(x, None, causal=True))
            x = x + self.drop(self.cross_attention(x, source_mask, memory))
        return x + self.drop(self.feed_forward(x))


class Stack(nn.Module):
    def __init__(self, config: Config, *, decoder: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(config, decoder=decoder) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x: Tensor, source_mask: Tensor | None, memory: Tensor | None) -> Tensor:
        for layer in self.layers:
            x = layer(x, source_mask, memory)
        return self.norm(x)


class Transformer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.width
        self.embed = nn.Embedding(config.vocab, width)
        nn.init.normal_(self.embed.weight, std=width**-0.5)
        self.encoder = Stack(config, decoder=False)
        self.decoder = Stack(config, decoder=True)
        self.drop = nn.Dropout(config.dropout)
        angles = torch.arange(1024)[:, None] * 1e4 ** (-torch.arange(0, width, 2) / width)
        self.positions = torch.cat([angles.sin(), angles.cos()], -1)

    def embed_ids(self, ids: Tensor) -> Tensor:
        scale = self.embed.embedding_dim**0.5
        return self.drop(self.embed(ids) * scale + self.positions[: ids.shape[1]])

    def forward(
        self, source: Tensor, target: Tensor, gold: Tensor, source_mask: Tensor | None = None
    ) -> Tensor:
        memory = self.encoder(self.embed_ids(source), source_mask, None)
        hidden = self.decoder(self.embed_ids(target), source_mask, memory)
        logits = functional.linear(hidden.flatten(0, 1), self.embed.weight)
        return functional.cross_entropy(logits, gold.flatten(), label_smoothing=0.1)


def make_optimizer(model: nn.Module, lr: float) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": 0.01},
        {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=lr, betas=(0.9, 0.98), fused=True)


def update(model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
    optimizer.step()
    optimizer.zero_grad()
