"""PyTorch's layers, taking the arguments that layers.cpp does. Those it lacks are Llama's."""

from functools import partial

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

ACTIVATIONS = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
    "tanh": torch.tanh,
}


class Sequential(nn.Sequential):
    def __init__(self, width, hidden, out):
        super().__init__(
            nn.Linear(width, hidden), nn.Tanh(), nn.LayerNorm(hidden), nn.Linear(hidden, out)
        )


class FeedForward(nn.Module):
    def __init__(self, width, hidden, activation):
        super().__init__()
        self.up, self.down = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.activation = ACTIVATIONS[activation]

    def forward(self, x):
        return self.down(self.activation(self.up(x)))


class GatedFeedForward(nn.Module):
    def __init__(self, width, hidden, activation, bias=True):
        super().__init__()
        self.gate_proj, self.up_proj = (nn.Linear(width, hidden, bias) for _ in range(2))
        self.down_proj = nn.Linear(hidden, width, bias)
        self.activation = ACTIVATIONS[activation]

    def forward(self, x):
        return self.down_proj(self.activation(self.gate_proj(x)) * self.up_proj(x))


class MultiheadAttention(nn.MultiheadAttention):
    def __init__(self, width, heads, causal=False):
        super().__init__(width, heads, batch_first=True)
        self.causal = causal

    def forward(self, x, lengths=None, memory=None):
        memory = x if memory is None else memory
        places = torch.arange(memory.shape[1])
        padding = None if lengths is None else places >= lengths[:, None]
        future = places > places[:, None] if self.causal else None
        return super().forward(x, memory, memory, padding, attn_mask=future)[0]


class GroupedQueryAttention(nn.Module):
    """It has no cache: whatever `pieces` Weft is fed, it must equal one pass over the whole."""

    def __init__(self, width, heads, shared_heads, depth, bias=True, base=0, pieces=()):
        super().__init__()
        self.depth, self.base = depth, base
        self.q_proj = nn.Linear(width, heads * depth, bias)
        self.k_proj, self.v_proj = (nn.Linear(width, shared_heads * depth, bias) for _ in range(2))
        self.o_proj = nn.Linear(heads * depth, width, bias)

    def turned(self, x):
        rates = self.base ** (-torch.arange(0, self.depth, 2, dtype=x.dtype) / self.depth)
        angles = torch.arange(x.shape[2])[:, None] * rates
        z = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
        return torch.cat([z.real, z.imag], -1)

    def forward(self, x):
        q, k, v = (
            project(x).unflatten(2, (-1, self.depth)).transpose(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        if self.base:
            q, k = self.turned(q), self.turned(k)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        return self.o_proj(y.transpose(1, 2).flatten(2))


class Recurrent:
    def __init__(self, *sizes, **options):
        super().__init__(*sizes, batch_first=True, **options)

    def forward(self, x, lengths=None, h=None, c=None):
        initial = h if c is None else (h, c)
        if lengths is None:
            y, state = super().forward(x, initial)
        else:
            packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            y, state = super().forward(packed, initial)
            y, _ = pad_packed_sequence(y, batch_first=True, total_length=x.shape[1])
        return (y, state) if torch.is_tensor(state) else (y, *state)


class LSTM(Recurrent, nn.LSTM):
    pass


class GRU(Recurrent, nn.GRU):
    pass


def describe(name, *sizes, **options):
    return {"name": name, "sizes": sizes, "options": options}


def make(layer, dtype):
    kind = globals().get(layer["name"]) or getattr(nn, layer["name"])
    twin = kind(*layer["sizes"], **layer["options"]).to(dtype)
    for weight in twin.parameters():  # ones and zeros would hide mistakes
        nn.init.normal_(weight, std=0.3)
    return twin
