"""Weft's language models in PyTorch. Each takes ids and gold, and returns the loss."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


def padded(vocab: int) -> int:
    """A GPU's tensor cores want a multiple of 64. No id names the added rows."""
    return vocab if torch.get_default_device().type == "cpu" else -(-vocab // 64) * 64


def token_loss(logits: Tensor, gold: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1), gold.flatten())


@dataclass
class GptConfig:
    vocab: int
    context: int
    width: int
    layers: int
    heads: int


class GptBlock(nn.Module):
    def __init__(self, config: GptConfig) -> None:
        super().__init__()
        width = config.width
        self.heads = config.heads
        self.attention_norm = nn.LayerNorm(width)
        self.attention_in = nn.Linear(width, 3 * width)
        self.attention_out = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.attention_in(self.attention_norm(x)).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.attention_out(y.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.feed_norm(x)), approximate="tanh"))


class Gpt(nn.Module):
    def __init__(self, config: GptConfig) -> None:
        super().__init__()
        self.vocab = config.vocab
        self.embed = nn.Embedding(padded(config.vocab), config.width)
        self.positions = nn.Parameter(torch.randn(config.context, config.width) * 0.02)
        nn.init.normal_(self.embed.weight, std=0.02)
        self.blocks = nn.Sequential(*(GptBlock(config) for _ in range(config.layers)))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, ids: Tensor, gold: Tensor) -> Tensor:
        hidden = self.norm(self.blocks(self.embed(ids) + self.positions[: ids.shape[1]]))
        return token_loss(functional.linear(hidden, self.embed.weight), gold)


class NGram(nn.Module):
    def __init__(self, vocab: int, history: int, width: int, feed_forward: int) -> None:
        super().__init__()
        self.vocab = vocab
        self.history = history
        self.embed = nn.Embedding(vocab, width)
        nn.init.normal_(self.embed.weight, std=width**-0.5)
        self.hidden = nn.Linear(history * width, feed_forward)
        self.output = nn.Linear(feed_forward, padded(vocab))

    def forward(self, ids: Tensor, gold: Tensor) -> Tensor:
        words = functional.pad(self.embed(ids), (0, 0, self.history - 1, 0))
        histories = torch.cat([words[:, i : i + ids.shape[1]] for i in range(self.history)], -1)
        return token_loss(self.output(self.hidden(histories).tanh()), gold)


class LstmModel(nn.Module):
    def __init__(self, vocab: int, width: int, layers: int) -> None:
        super().__init__()
        self.vocab = vocab
        self.embed = nn.Embedding(padded(vocab), width)
        nn.init.normal_(self.embed.weight, std=width**-0.5)
        self.lstm = nn.LSTM(width, width, layers, batch_first=True)
        self.bias = nn.Parameter(torch.zeros(padded(vocab)))

    def forward(self, ids: Tensor, gold: Tensor) -> Tensor:
        hidden, _ = self.lstm(self.embed(ids))
        return token_loss(functional.linear(hidden, self.embed.weight, self.bias), gold)
