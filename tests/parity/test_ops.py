"""Ops' conventions against PyTorch's: values and gradients at ties, kinks and special values."""

import itertools
import unittest
from functools import partial
from math import inf, nan

import torch
from bridge import TestCase, ask, differentiate
from torch.nn import functional as F

UNARY = ["neg", "abs", "sign", "floor", "ceil", "round", "exp", "log", "log1p", "sqrt", "rsqrt"]
UNARY += ["square", "sin", "cos", "tan", "erf", "tanh", "sigmoid", "relu"]
ACTIVATIONS = ["gelu", "gelu_tanh", "silu", "softplus"]
BINARY = ["add", "sub", "mul", "div", "floor_divide", "mod", "pow", "minimum", "maximum"]
BINARY += ["eq", "ne", "lt", "le", "gt", "ge", "logical_and", "logical_or"]

TWINS = {
    # In f32 with AVX-512, PyTorch makes NaN of infinity.
    "gelu": lambda x: F.gelu(x.double()).to(x.dtype),
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "floor_divide": lambda a, b: (a // b).detach(),  # PyTorch has no gradient for it
    "mod": torch.remainder,
    "max": torch.amax,
    "min": torch.amin,
    "var": lambda x, axes, correction: torch.var(x, axes, correction=correction),
    "norm": torch.linalg.vector_norm,
    "sort": lambda x, axis, descending: x.sort(dim=axis, descending=descending, stable=True),
    "topk": lambda x, k, axis, largest: [
        part.narrow(axis, 0, k) for part in x.sort(dim=axis, descending=largest, stable=True)
    ],
    "pad": lambda x, amounts, value: F.pad(x, amounts, value=value),
    "flip": lambda x, axis: x.flip(axis),
    "unfold": lambda x, axis, size, step, dilation: x.unfold(axis, size, step),
}


# Where Weft differs. Each takes an op's arguments, and marks the elements not to compare.
OTHER_VALUES = {
    "sign": lambda x: x.isnan(),  # NaN, as in NumPy, and not 0
    "floor_divide": lambda a, b: a.isinf(),  # an infinity, and not NaN
    "pow": lambda a, b: (a == -inf) & (b == 0.5),  # infinity, as in C, and not NaN
}
OTHER_GRADIENTS = dict.fromkeys(  # at a bound the gradient passes
    ("clamp", "hardtanh"), lambda x, low, high: (x == low) | (x == high)
)


def twin(name):
    return TWINS.get(name) or getattr(torch, name, None) or getattr(F, name)


def elementwise_cases(dtype):
    sizes = [0, 1, 2, 3, 7, 100]
    if dtype.is_floating_point:
        sizes += [0.0, 1e-9, 0.1, 0.5, 1.5, 2.5, 25.0, 1e9, inf, nan]
    x = torch.tensor([sign * size for size in sizes for sign in (1, -1)], dtype=dtype)
    a, b = torch.cartesian_prod(x, x).T
    yield from ((name, x) for name in UNARY)
    for name in BINARY:
        defined = (b != 0) | dtype.is_floating_point | (name not in ("mod", "floor_divide"))
        yield name, a[defined], b[defined]
    for name, number in itertools.product(("pow", "mod", "floor_divide"), (2, -3, 0.5, -1.5)):
        if dtype.is_floating_point or (name, number) != ("pow", -3):  # which PyTorch refuses
            yield name, x, number
    yield from (("pow", x, 0), ("pow", 2, x), ("pow", 0.0, x))
    yield from (("clamp", x, *bounds) for bounds in ((-1, 2), (2, -1), (1, 1), (-0.5, 2.5)))
    yield from (("where", a > b, a, b), ("masked_fill", a, a > b, -3))
    if dtype.is_floating_point:
        yield from ((name, x) for name in ACTIVATIONS)
        yield from (("leaky_relu", x, 0.2), ("hardtanh", x, -1, 2))


def axis_cases(dtype):
    rows = [[2, -3, 2, -3, 0], [0, 0, 0, 0, 0], [3, -3, 1, 3, 0]]
    if dtype.is_floating_point:
        rows += [[1, nan, -1, nan, inf], [-inf, 1, inf, inf, 0]]
    x = torch.tensor(rows, dtype=dtype)
    for values, axis in ((x, -1), (x[:3], 0), (x[:, :1], 1), (x[:0], 1)):
        for flag in (False, True):
            for name in ("sum", "max", "min", "argmax", "argmin"):
                yield name, values, axis, flag
            yield from (("sort", values, axis, flag), ("topk", values, 1, axis, flag))
        yield from (("cumsum", values, axis), ("flip", values, axis))
        if dtype.is_floating_point:
            yield from (("var", values, axis, correction) for correction in (0, 1, 0.5))
            yield from (("norm", values, p, axis) for p in (0.5, 1, 2, 3, "inf"))
            yield "mean", values, axis, False
    yield from (("max", x[:3], [0, 1], False), ("topk", x, 4, 1, True), ("topk", x, 0, 1, True))
    yield from (("sum", x[:0], 0, False), ("unfold", x, 1, 3, 2, 1))
    yield from ((name, x, k) for name in ("tril", "triu") for k in (-9, -1, 0, 2, 9))
    yield from (("pad", x, amounts, 7) for amounts in ([0, 2], [1, 0, 2, 3]))
    places = torch.tensor([[4, 0, 4, 4, 1, 1, 2]]).expand(len(x), -1)
    yield from (("gather", x, 1, places), ("index_select", x, 1, places[0]))
    yield "scatter_add", x, 1, places, x.gather(1, places.flip(1))


class Ops(TestCase):
    def compare(self, name, arguments):
        plain = [inf if isinstance(x, str) else x for x in arguments]  # JSON has no infinity
        results, upstream, gradients = differentiate(twin(name), plain)
        reply = ask(op=name, arguments=arguments, upstream=upstream)
        skipped = torch.as_tensor(OTHER_VALUES.get(name, lambda *_: False)(*plain))
        for ours, theirs in zip(reply["results"], results, strict=True):
            torch.testing.assert_close(ours[~skipped], theirs[~skipped], equal_nan=True)

        leaves = [x for x in arguments if torch.is_tensor(x) and x.is_floating_point()]
        skipped = OTHER_GRADIENTS.get(name, lambda *_: False)(*plain)
        for x, ours, theirs in zip(leaves, reply["gradients"], gradients, strict=True):
            if theirs is not None:
                meaningful = ~(x.isnan() | ~theirs.isfinite() | skipped)
                torch.testing.assert_close(ours[meaningful], theirs[meaningful])

    def test_each(self):
        for dtype in (torch.float32, torch.float64, torch.int64):
            for name, *arguments in (*elementwise_cases(dtype), *axis_cases(dtype)):
                with self.subTest(name, arguments=arguments):
                    self.compare(name, arguments)


if __name__ == "__main__":
    unittest.main()
