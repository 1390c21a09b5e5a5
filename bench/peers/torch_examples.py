"""The models of examples/models/ in PyTorch. Each takes a batch's tensors, and returns the loss."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence


def within(lengths: Tensor, positions: int) -> Tensor:
    """[rows, positions], false in the padding."""
    return torch.arange(positions, device=lengths.device) < lengths[:, None]


def embedding(rows: int, width: int, deviation: float) -> nn.Embedding:
    layer = nn.Embedding(rows, width)
    nn.init.normal_(layer.weight, std=deviation)
    return layer


@dataclass
class GruTaggerConfig:
    vocab: int = 20011
    tags: int = 47
    embedding: int = 100
    hidden: int = 150
    layers: int = 2
    dropout: float = 0.3


class GruTagger(nn.Module):
    """The sentences come longest first, and are packed at once, so no layer works on padding."""

    def __init__(self, c: GruTaggerConfig) -> None:
        super().__init__()
        self.embed = embedding(c.vocab, c.embedding, c.embedding**-0.5)
        self.gru = nn.GRU(c.embedding, c.hidden, c.layers, dropout=c.dropout, bidirectional=True)
        self.classify = nn.Linear(2 * c.hidden, c.tags)
        self.drop = nn.Dropout(c.dropout)

    def forward(self, ids: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        packed = pack_padded_sequence(torch.stack([ids, tags], -1), lengths.cpu(), batch_first=True)
        words, gold = packed.data.unbind(-1)
        states, _ = self.gru(PackedSequence(self.drop(self.embed(words)), packed.batch_sizes))
        return functional.cross_entropy(self.classify(self.drop(states.data)), gold)


@dataclass
class MaskedLmConfig:
    vocab: int = 12007
    max_positions: int = 128
    width: int = 216
    heads: int = 6
    feed_forward: int = 600
    layers: int = 3
    dropout: float = 0.1


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.in_proj = nn.Linear(width, 3 * width)
        self.out_proj = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        parts = self.in_proj(x).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        y = functional.scaled_dot_product_attention(q, k, v, mask)
        return self.out_proj(y.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.up = nn.Linear(width, hidden)
        self.down = nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(functional.gelu(self.up(x)))


class PostNormBlock(nn.Module):
    def __init__(self, c: MaskedLmConfig) -> None:
        super().__init__()
        self.attend = SelfAttention(c.width, c.heads)
        self.attend_norm = nn.LayerNorm(c.width)
        self.feed = FeedForward(c.width, c.feed_forward)
        self.feed_norm = nn.LayerNorm(c.width)
        self.drop = nn.Dropout(c.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.attend_norm(x + self.drop(self.attend(x, mask)))
        return self.feed_norm(x + self.drop(self.feed(x)))


class MaskedLm(nn.Module):
    def __init__(self, c: MaskedLmConfig) -> None:
        super().__init__()
        self.embed = embedding(c.vocab, c.width, 0.02)
        self.positions = nn.Parameter(torch.randn(c.max_positions, c.width) * 0.02)
        self.embed_norm = nn.LayerNorm(c.width)
        self.blocks = nn.ModuleList(PostNormBlock(c) for _ in range(c.layers))
        self.head = nn.Linear(c.width, c.width)
        self.head_norm = nn.LayerNorm(c.width)
        self.output = nn.Linear(c.width, c.vocab)
        self.output.weight = self.embed.weight
        self.drop = nn.Dropout(c.dropout)

    def forward(self, ids: Tensor, lengths: Tensor, places: Tensor, gold: Tensor) -> Tensor:
        mask = within(lengths, ids.shape[1])[:, None, None]
        x = self.drop(self.embed_norm(self.embed(ids) + self.positions[: ids.shape[1]]))
        for block in self.blocks:
            x = block(x, mask)
        states = x.flatten(0, 1).index_select(0, places)
        logits = self.output(self.head_norm(functional.gelu(self.head(states))))
        return functional.cross_entropy(logits, gold)


@dataclass
class ConvTranslatorConfig:
    source_vocab: int = 7013
    target_vocab: int = 9001
    max_positions: int = 128
    width: int = 180
    encoder_layers: int = 4
    decoder_layers: int = 3
    taps: int = 3
    dropout: float = 0.2


def blend(a: Tensor, b: Tensor) -> Tensor:
    return (a + b) * 0.5**0.5


class PlacedEmbedding(nn.Module):
    def __init__(self, c: ConvTranslatorConfig, vocab: int) -> None:
        super().__init__()
        self.words = embedding(vocab, c.width, 0.1)
        self.positions = nn.Parameter(torch.randn(c.max_positions, c.width) * 0.1)
        self.drop = nn.Dropout(c.dropout)

    def forward(self, ids: Tensor) -> Tensor:
        return self.drop(self.words(ids) + self.positions[: ids.shape[1]])


class ConvDecoderLayer(nn.Module):
    def __init__(self, c: ConvTranslatorConfig) -> None:
        super().__init__()
        self.history = c.taps - 1
        self.conv = nn.Conv1d(c.width, 2 * c.width, c.taps)
        self.to_query = nn.Linear(c.width, c.width)
        self.from_context = nn.Linear(c.width, c.width)
        self.drop = nn.Dropout(c.dropout)

    def forward(
        self, x: Tensor, embedded: Tensor, keys: Tensor, values: Tensor, mask: Tensor
    ) -> Tensor:
        padded = functional.pad(self.drop(x).mT, (self.history, 0))
        hidden = functional.glu(self.conv(padded), 1).mT.contiguous()
        query = blend(self.to_query(hidden), embedded)[:, None]
        context = functional.scaled_dot_product_attention(query, keys, values, mask, scale=1.0)
        return blend(x, blend(hidden, self.from_context(context.squeeze(1))))


class ConvTranslator(nn.Module):
    """The encoder keeps the positions last from layer to layer, as its convolutions want them."""

    def __init__(self, c: ConvTranslatorConfig) -> None:
        super().__init__()
        self.embed_source = PlacedEmbedding(c, c.source_vocab)
        self.embed_target = PlacedEmbedding(c, c.target_vocab)
        self.encoder = nn.ModuleList(
            nn.Conv1d(c.width, 2 * c.width, c.taps, padding="same") for _ in range(c.encoder_layers)
        )
        self.decoder = nn.ModuleList(ConvDecoderLayer(c) for _ in range(c.decoder_layers))
        self.output = nn.Linear(c.width, c.target_vocab)
        self.drop = nn.Dropout(c.dropout)

    def encode(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.embed_source(ids)
        x = embedded.mT.contiguous()
        kept = mask.to(x.dtype)
        for conv in self.encoder:
            x = blend(x, functional.glu(conv(self.drop(x * kept)), 1))
        x = x.mT.contiguous()  # or attention would not take its fused kernel
        return x[:, None], blend(x, embedded)[:, None]

    def forward(self, source: Tensor, lengths: Tensor, target: Tensor, gold: Tensor) -> Tensor:
        mask = within(lengths, source.shape[1])[:, None]
        keys, values = self.encode(source, mask)
        x = embedded = self.embed_target(target)
        for layer in self.decoder:
            x = layer(x, embedded, keys, values, mask[:, None])
        return functional.cross_entropy(self.output(self.drop(x).flatten(0, 1)), gold.flatten())


def uneven_rows(rows: int, longest: int, vocab: int) -> tuple[Tensor, Tensor]:
    """Ids, and lengths that fall evenly from `longest` to about half of that."""
    lengths = longest - torch.arange(rows) * longest // (2 * rows)
    return torch.randint(vocab, (rows, longest)), lengths


def tagged_batch(c: GruTaggerConfig, rows: int, longest: int) -> list[Tensor]:
    ids, lengths = uneven_rows(rows, longest, c.vocab)
    tags = torch.randint(c.tags, ids.shape).where(within(lengths, longest), -100)
    return [ids, lengths, tags]


def masked_batch(c: MaskedLmConfig, rows: int, longest: int) -> list[Tensor]:
    """Every seventh of the tokens that are not padding is to be predicted."""
    ids, lengths = uneven_rows(rows, longest, c.vocab)
    places = within(lengths, longest).flatten().nonzero()[::7, 0].contiguous()
    return [ids, lengths, places, torch.randint(c.vocab, places.shape)]


def pair_batch(c: ConvTranslatorConfig, pairs: int, source: int, target: int) -> list[Tensor]:
    """Its sentences all have the given lengths."""
    return [
        torch.randint(c.source_vocab, (pairs, source)),
        torch.full((pairs,), source),
        *(torch.randint(c.target_vocab, (pairs, target)) for _ in range(2)),
    ]
