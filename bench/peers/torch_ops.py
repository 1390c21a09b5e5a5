"""The twins of bench/ops.cpp."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import torch
from timing import Run
from torch import Tensor
from torch.nn import functional


class Inputs:
    def __init__(self, rows: int, columns: int, layout: str) -> None:
        def laid_out(values: Tensor) -> Tensor:
            if layout == "transposed":
                return values.T.contiguous().T.detach()
            return (
                functional.pad(values, (3, 4))[:, 3:-4].detach() if layout == "sliced" else values
            )

        self.rows, self.columns = shape = rows, columns
        self.x, self.y = laid_out(torch.randn(shape)), laid_out(torch.randn(shape))
        self.positive = laid_out(torch.rand(shape) + 0.5)
        self.mask, self.other_mask = laid_out(self.x > 0), laid_out(self.y > 0)
        self.places = laid_out(torch.randint(columns, shape))
        self.row_ids = torch.randint(rows, (rows,))
        self.column_ids = torch.randint(columns, (columns,))
        self.row = torch.randn(columns)
        self.table, self.target = torch.randn(shape), torch.randn(shape)
        self.filters = torch.randn(rows // 8, rows // 8, 3)
        self.channel_filters = torch.randn(rows // 8, 1, 3)
        thin = torch.zeros(rows, rows).scatter_(1, torch.randint(rows, (rows, 8)), 1)
        self.thin = thin.to_sparse_csr()
        self.lstm = torch.nn.LSTM(columns // 8, columns // 8, batch_first=True)
        self.gru = torch.nn.GRU(columns // 8, columns // 8, batch_first=True)

    def batches(self, matrix: Tensor) -> Tensor:
        return matrix.reshape(8, -1, self.columns)

    def heads(self, matrix: Tensor) -> Tensor:
        return matrix.reshape(8, -1, 8, self.columns // 8).transpose(1, 2)

    def sequences(self) -> Tensor:
        return self.x[:, : self.columns // 8].reshape(-1, 8, self.columns // 8)


def rotary(x: Tensor, table: Tensor) -> Tensor:
    (a, b), (sin, cos) = x.chunk(2, -1), table.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def hardmax(x: Tensor, axis: int) -> Tensor:
    return torch.zeros_like(x).scatter_(axis, x.argmax(axis, keepdim=True), 1)


# Where a function of the same name is not the twin.
FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "softplus": functional.softplus,
    "mod": torch.remainder,
    "floor_divide": partial(torch.div, rounding_mode="floor"),
    "prelu": lambda x, slope: torch.where(x > 0, x, x * slope),
    "variance": torch.var,
    "max": torch.amax,
    "min": torch.amin,
    "hardmax": hardmax,
    "flip": lambda x, axis: x.flip(axis),
}
BINARY = {"add", "sub", "mul", "div", "floor_divide", "mod", "pow", "minimum", "maximum", "prelu"}
COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge", "logical_and", "logical_or"}
REDUCTIONS = {"sum", "mean", "variance", "max", "min", "argmax", "argmin", "norm"}

OPS: dict[str, Callable[[Inputs], Any]] = {
    "add-number": lambda i: i.x + 2,
    "add-row": lambda i: i.x + i.row,
    "add-packed": lambda i: i.table + i.x,
    "add-i64": lambda i: i.places + i.places,
    "pow-2": lambda i: i.x.pow(2),
    "and-masks": lambda i: i.mask & i.other_mask,
    "logical_not": lambda i: ~i.mask,
    "isnan": lambda i: i.x.isnan(),
    "leaky_relu": lambda i: functional.leaky_relu(i.x),
    "hardtanh": lambda i: functional.hardtanh(i.x),
    "clamp": lambda i: i.x.clamp(-0.5, 2),
    "where": lambda i: torch.where(i.mask, i.x, i.y),
    "masked_fill": lambda i: i.x.masked_fill(i.mask, 0),
    "tril": lambda i: i.x.tril(),
    "triu": lambda i: i.x.triu(),
    "sum-mask": lambda i: i.mask.sum(),
    "norm": lambda i: torch.linalg.vector_norm(i.x),
    "norm-1": lambda i: torch.linalg.vector_norm(i.x, dim=1),
    "sort": lambda i: i.x.sort()[0],
    "topk": lambda i: i.x.topk(5)[0],
    "reshape": lambda i: i.x.reshape(-1),
    "permute": lambda i: i.x.permute(1, 0),
    "slice": lambda i: i.x.narrow(1, 2, 5),
    "select": lambda i: i.x.select(0, 3),
    "split": lambda i: i.x.split(i.columns // 4, 1)[1],
    "squeeze": lambda i: i.x.unsqueeze(1).squeeze(1),
    "expand": lambda i: i.x.expand(2, i.rows, i.columns),
    "unfold": lambda i: i.x.unfold(1, 3, 1),
    "clone": lambda i: i.x.clone(memory_format=torch.contiguous_format),
    "to-bf16": lambda i: i.x.bfloat16(),
    "to-i64": lambda i: i.x.long(),
    "concat-0": lambda i: torch.cat([i.x, i.y], 0),
    "concat-1": lambda i: torch.cat([i.x, i.y], 1),
    "stack": lambda i: torch.stack([i.x, i.y]),
    "pad": lambda i: functional.pad(i.x, (1, 2, 3, 4)),
    "gather": lambda i: i.x.gather(1, i.places),
    "scatter_add": lambda i: i.x.scatter_add(1, i.places, i.y),
    "index_select-0": lambda i: i.x.index_select(0, i.row_ids),
    "index_select-1": lambda i: i.x.index_select(1, i.column_ids),
    "embedding": lambda i: functional.embedding(i.row_ids, i.x),
    "one_hot": lambda i: functional.one_hot(i.row_ids, i.rows),
    "copy_into": lambda i: i.target.copy_(i.x),
    "fill": lambda i: i.target.fill_(1),
    "matmul": lambda i: i.x @ i.y.T,
    "matmul-batched": lambda i: i.batches(i.x) @ i.batches(i.y).mT,
    "matmul-broadcast": lambda i: i.batches(i.x) @ i.y.T,
    "matmul-vector": lambda i: i.x @ i.row,
    "matmul-sparse": lambda i: i.thin @ i.x,
    "linear": lambda i: functional.linear(i.x, i.y).relu_(),
    "conv1d": lambda i: functional.conv1d(i.batches(i.x), i.filters, padding=1),
    "conv1d-depthwise": lambda i: functional.conv1d(
        i.batches(i.x), i.channel_filters, groups=i.rows // 8
    ),
    "layer_norm": lambda i: functional.layer_norm(i.x, (i.columns,), i.row, i.row),
    "rms_norm": lambda i: functional.rms_norm(i.x, (i.columns,), i.row),
    "rotary": lambda i: rotary(i.x, i.table),
    "attention": lambda i: functional.scaled_dot_product_attention(
        i.heads(i.x), i.heads(i.y), i.heads(i.y), is_causal=True
    ),
    "lstm": lambda i: i.lstm(i.sequences())[0],
    "gru": lambda i: i.gru(i.sequences())[0],
    "zeros": lambda i: torch.zeros_like(i.x),
    "arange": lambda i: torch.arange(i.rows * i.columns, device=i.x.device),
    "rand": lambda i: torch.rand_like(i.table),
    "randn": lambda i: torch.randn_like(i.table),
    "multinomial": lambda i: torch.multinomial(i.positive, 1),
    "dropout": lambda i: functional.dropout(i.x, 0.1),
}


def bound(op: str, inputs: Inputs) -> Callable[[], Tensor]:
    if op in OPS:
        return partial(OPS[op], inputs)
    name, _, axis = op.partition("-")
    function = FUNCTIONS.get(name) or getattr(torch, name, None) or getattr(functional, name)
    if axis:
        return partial(function, inputs.x, int(axis))
    if name in BINARY:
        return partial(function, inputs.positive, inputs.y)
    if name in COMPARISONS:
        return partial(function, inputs.x, inputs.y)
    return partial(function, inputs.x if name in REDUCTIONS else inputs.positive)


inputs_for = lru_cache(maxsize=1)(Inputs)


def op_workload(name: str, shape: tuple[int, ...], layout: str) -> Run:
    op, goes_back, _ = name.partition("+grad")
    inputs = inputs_for(*shape, layout)
    leaves = [inputs.x, inputs.y, inputs.positive, inputs.row, inputs.filters]
    leaves += [inputs.channel_filters, *inputs.lstm.parameters(), *inputs.gru.parameters()]
    for leaf in leaves:
        leaf.requires_grad_(bool(goes_back))
    run = bound(op, inputs)
    if not goes_back:
        return run
    upstream = run().detach() * 0.5
    gradients = torch.autograd.grad(run(), leaves, upstream, allow_unused=True)
    used = [leaf for leaf, gradient in zip(leaves, gradients, strict=True) if gradient is not None]
    return lambda: torch.autograd.grad(run(), used, upstream)
