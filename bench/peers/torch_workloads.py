"""The twins of bench/workloads.cpp. Usage: torch_workloads.py NAME SECONDS eager|compile"""

import sys
from collections.abc import Callable
from functools import partial

import torch
from timing import Run, report
from torch import Tensor
from torch._inductor.cpu_vec_isa import pick_vec_isa
from torch.nn import functional
from torch_transformer import Config, Transformer, make_optimizer, update

Function = Callable[..., Tensor]
Wrap = Callable[[Function], Function]


def softmax(shape: tuple[int, int], axis: int, wrap: Wrap) -> Run:
    return partial(wrap(lambda x: torch.softmax(x, axis)), torch.randn(shape))


def loss_of(logits_of: Function, inputs: list[Tensor], classes: int, wrap: Wrap) -> Run:
    labels = torch.randint(classes, inputs[0].shape[:1])
    leaves = [x.requires_grad_() for x in inputs]
    loss = wrap(lambda *x: functional.cross_entropy(logits_of(*x), labels, label_smoothing=0.1))
    return lambda: torch.autograd.grad(loss(*leaves), leaves)


def cross_entropy(rows: int, classes: int, wrap: Wrap) -> Run:
    return loss_of(lambda x: x, [torch.randn(rows, classes)], classes, wrap)


def projected_loss(wrap: Wrap) -> Run:
    inputs = [torch.randn(4096, 256), torch.randn(32000, 256) / 16]
    return loss_of(functional.linear, inputs, 32000, wrap)


def chain(_: Wrap) -> Run:
    x = torch.randn(16, requires_grad=True)
    a = torch.ones(16)

    def run() -> object:
        y = x
        for _ in range(500):
            y = y * a + a
        return torch.autograd.grad(y.sum(), x)

    return run


def translation_step(config: Config, pairs: int, length: int, wrap: Wrap) -> Run:
    model = Transformer(config)
    optimizer = make_optimizer(model, 1e-4)
    batch = [torch.randint(config.vocab, (pairs, length)) for _ in range(3)]
    loss = wrap(model)

    def run() -> None:
        loss(*batch).backward()
        update(model, optimizer)

    return run


WORKLOADS: dict[str, Callable[[Wrap], Run]] = {
    "softmax-wide": partial(softmax, (2048, 32000), -1),
    "softmax-seed": partial(softmax, (2, 38512), -1),
    "softmax-short": partial(softmax, (16384, 18), -1),
    "softmax-axis0": partial(softmax, (512, 4095), 0),
    "ce-index": partial(cross_entropy, 2048, 32000),
    "ce-cached": partial(cross_entropy, 64, 8000),
    "linear-ce": projected_loss,
    "chain": chain,
    "nmt-tiny": partial(translation_step, Config(8000, 128, 256, 4, 4, 0.3), 128, 16),
    "nmt-base": partial(translation_step, Config(32000, 512, 2048, 8, 6, 0.1), 32, 32),
}


def compiled(function: Function) -> Function:
    if not pick_vec_isa():
        sys.exit("torch.compile would make scalar code here: is libsleef preloaded?")
    optimised: Function = torch.compile(function)
    return optimised


if __name__ == "__main__":
    name, seconds, mode = sys.argv[1:]
    report(name, WORKLOADS[name](compiled if mode == "compile" else lambda f: f), float(seconds))
