"""Weft's Transformer from PyTorch's own layers, with Shaw et al.'s attention pair by pair."""

import math
import re

import torch
from torch import nn
from torch.nn import functional as F


class Attention(nn.MultiheadAttention):
    """Asked for its weights, PyTorch's drops them with F.dropout, and not inside a fused kernel."""

    def forward(self, *inputs, **options):
        options.update(need_weights=True, average_attn_weights=False)
        y, self.weights = super().forward(*inputs, **options)
        return y, None


class ShawAttention(nn.MultiheadAttention):
    """Equations 3 and 4 of "Self-Attention with Relative Position Representations"."""

    def __init__(self, reach, *arguments, **options):
        super().__init__(*arguments, **options)
        self.reach = reach
        self.relative = nn.Module()
        self.relative.keys = nn.Parameter(torch.empty(2 * reach + 1, self.head_dim))
        self.relative.values = nn.Parameter(torch.empty(2 * reach + 1, self.head_dim))

    def forward(self, x, *_, attn_mask, key_padding_mask, **__):
        projected = F.linear(x, self.in_proj_weight, self.in_proj_bias)
        q, k, v = projected.unflatten(2, (3, self.num_heads, -1)).permute(2, 0, 3, 1, 4)
        places = range(x.shape[1])
        rows = [
            [max(-self.reach, min(self.reach, j - i)) + self.reach for j in places] for i in places
        ]
        keys = k[:, :, None] + self.relative.keys[torch.tensor(rows)]  # [batch, head, i, j, depth]
        values = v[:, :, None] + self.relative.values[torch.tensor(rows)]
        scores = (q[:, :, :, None] * keys).sum(-1) / math.sqrt(self.head_dim)
        scores = scores + (key_padding_mask[:, None, None] if attn_mask is None else attn_mask)
        weights = F.dropout(scores.softmax(-1), self.dropout, self.training)
        return self.out_proj((weights[..., None] * values).sum(3).transpose(1, 2).flatten(2)), None


class Stack(nn.Module):
    def __init__(self, kind, count, c):
        super().__init__()
        self.layers = nn.ModuleList()
        for _ in range(count):
            layer = kind(
                c.width,
                c.heads,
                c.feed_forward,
                c.dropout,
                batch_first=True,
                norm_first=not c.post_norm,
            )
            layer.dropout.p = c.activation_dropout
            sizes, reach = (c.width, c.heads, c.attention_dropout), c.relative_positions
            layer.self_attn = (
                ShawAttention(reach, *sizes, batch_first=True)
                if reach
                else Attention(*sizes, batch_first=True)
            )
            if kind is nn.TransformerDecoderLayer:
                layer.multihead_attn = Attention(*sizes, batch_first=True)
            self.layers.append(layer)
        self.norm = nn.Identity() if c.post_norm else nn.LayerNorm(c.width)

    def forward(self, x, **inputs):
        for layer in self.layers:
            x = layer(x, **inputs)
        return self.norm(x)


class Transformer(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.embed = nn.Embedding(config.vocab, config.width)
        self.encoder = Stack(nn.TransformerEncoderLayer, config.encoder_layers, config)
        self.decoder = Stack(nn.TransformerDecoderLayer, config.decoder_layers, config)

    def embedded(self, ids):
        width = self.config.width
        x = self.embed(ids) * math.sqrt(width)
        if not self.config.relative_positions:
            rates = 1e4 ** (-torch.arange(0, width, 2, dtype=x.dtype) / width)
            angles = torch.arange(ids.shape[1])[:, None] * rates
            x = x + torch.cat([angles.sin(), angles.cos()], 1)
        return F.dropout(x, self.config.dropout, self.training)

    def forward(self, source, lengths, target, gold):
        """The loss, and the attention to the source."""
        dtype = self.embed.weight.dtype
        padding = torch.where(torch.arange(source.shape[1]) < lengths[:, None], 0, -torch.inf).to(
            dtype
        )
        future = nn.Transformer.generate_square_subsequent_mask(target.shape[1], dtype=dtype)
        memory = self.encoder(self.embedded(source), src_key_padding_mask=padding)
        hidden = self.decoder(
            self.embedded(target), memory=memory, tgt_mask=future, memory_key_padding_mask=padding
        )
        logits = F.linear(hidden, self.embed.weight).flatten(0, 1)
        loss = F.cross_entropy(logits, gold.flatten(), label_smoothing=0.1)
        return loss, torch.stack([layer.multihead_attn.weights for layer in self.decoder.layers])

    def by_wefts_names(self):
        names = {
            "self_attn": "self_attention",
            "multihead_attn": "cross_attention",
            "linear1": "feed_forward.up",
            "linear2": "feed_forward.down",
            "norm1": "self_attention.norm",
            r"(?<=encoder.layers.\d.)norm2|norm3": "feed_forward.norm",
            "norm2": "cross_attention.norm",
        }
        weights = dict(self.named_parameters())
        for theirs, ours in names.items():
            weights = {re.sub(theirs, ours, name): weight for name, weight in weights.items()}
        return weights
