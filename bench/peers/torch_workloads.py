"""The twins of bench/workloads.cpp.

Usage: torch_workloads.py DEVICE f32|bf16 eager|compile|graphs SECONDS NAME...
"""

import sys
from collections.abc import Callable
from functools import partial

import torch
import torch_examples as examples
from timing import Run, report
from torch import Tensor, nn
from torch.nn import functional
from torch_language import Gpt, GptConfig, LstmModel, NGram
from torch_ops import op_workload
from torch_transformer import Config, Transformer, make_optimizer, update

Function = Callable[..., Tensor]
Wrap = Callable[[Function], Function]


WIDE = (2048, 32000)
TINY = Config(8000, 128, 256, 4, 4, 0.3)
BASE = Config(32000, 512, 2048, 8, 6, 0.1)
GPT_CHAR = GptConfig(65, 64, 128, 4, 4)
GPT_124M = GptConfig(50257, 1024, 768, 12, 12)
COPIED_BYTES = 1 << 30


def softmax(shape: tuple[int, ...], axis: int, wrap: Wrap) -> Run:
    return partial(wrap(lambda x: torch.softmax(x, axis)), torch.randn(shape))


def with_gradients(loss: Function, inputs: list[Tensor]) -> Run:
    leaves = [x.requires_grad_() for x in inputs]
    return lambda: torch.autograd.grad(loss(*leaves), leaves)


def smoothed(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels, label_smoothing=0.1)


def cross_entropy(shape: tuple[int, ...], axis: int, wrap: Wrap, dtype: object = None) -> Run:
    x = torch.randn(shape, dtype=dtype)
    if axis == 0:
        x = x[None]  # PyTorch wants the classes second
    labels = torch.randint(x.shape[1], (x.shape[0], *x.shape[2:]))
    return with_gradients(wrap(lambda x: smoothed(x, labels)), [x])


def wide_loss(loss: Callable[[Tensor, Tensor], Tensor], wrap: Wrap) -> Run:
    labels = torch.randint(WIDE[1], (WIDE[0], 1))
    return with_gradients(wrap(lambda x: loss(x, labels)), [torch.randn(WIDE)])


def plainly_written(x: Tensor, labels: Tensor) -> Tensor:
    return functional.nll_loss(x.log_softmax(-1), labels[:, 0])


def squared_error(x: Tensor, labels: Tensor) -> Tensor:
    p = x.softmax(-1)
    return (p.square().sum(-1) - 2 * p.gather(1, labels)[:, 0] + 1).mean() / 2


def one_hot_error(x: Tensor, labels: Tensor) -> Tensor:
    return (x.softmax(-1).gather(1, labels) - 1).square().mean() / 2


def squared_shortcut(wrap: Wrap) -> Run:
    """By hand, with no graph: PyTorch has no such rule."""
    labels = torch.randint(WIDE[1], (WIDE[0], 1))
    minus_one = -torch.ones(labels.shape)

    def loss_and_gradient(x: Tensor) -> object:
        residual = x.softmax(-1).scatter_add_(1, labels, minus_one)
        loss = torch.linalg.vector_norm(residual, dim=-1).square().mean() / 2
        return loss, residual.div_(WIDE[0])

    return partial(wrap(loss_and_gradient), torch.randn(WIDE))


def dense_gold(wrap: Wrap) -> Run:
    gold = torch.randn(WIDE).softmax(-1)
    return with_gradients(wrap(lambda x: functional.cross_entropy(x, gold)), [torch.randn(WIDE)])


def sparse_gold(wrap: Wrap) -> Run:
    ids = torch.randint(WIDE[1], (WIDE[0], 8))
    values = torch.randn(ids.shape).softmax(-1)
    loss = wrap(lambda x: -(x.log_softmax(-1).gather(1, ids) * values).sum(-1).mean())
    return with_gradients(loss, [torch.randn(WIDE)])


def projected_loss(rows: int, width: int, classes: int, wrap: Wrap) -> Run:
    labels = torch.randint(classes, (rows,))
    loss = wrap(lambda x, weight: smoothed(functional.linear(x, weight), labels))
    return with_gradients(loss, [torch.randn(rows, width), torch.randn(classes, width) / 16])


def chain(_: Wrap) -> Run:
    x = torch.randn(16, requires_grad=True)
    a = torch.ones(16)

    def run() -> object:
        y = x
        for _ in range(500):
            y = y * a + a
        return torch.autograd.grad(y.sum(), x)

    return run


def training_step(model: nn.Module, batch: list[Tensor], wrap: Wrap) -> Run:
    """In bf16, under autocast with f32 weights."""
    narrow = torch.get_default_dtype() == torch.bfloat16
    optimizer = make_optimizer(model.float(), 1e-4)
    loss = wrap(model)

    def run() -> None:
        torch.compiler.cudagraph_mark_step_begin()
        with torch.autocast(batch[0].device.type, torch.bfloat16, enabled=narrow):
            result = loss(*batch)
        result.backward()
        update(model, optimizer)

    return run


def translation_step(config: Config, pairs: int, length: int, wrap: Wrap) -> Run:
    batch = [torch.randint(config.vocab, (pairs, length)) for _ in range(3)]
    return training_step(Transformer(config), batch, wrap)


def language_step(model: Gpt | NGram | LstmModel, rows: int, length: int, wrap: Wrap) -> Run:
    batch = [torch.randint(model.vocab, (rows, length)) for _ in range(2)]
    return training_step(model, batch, wrap)


def gru_tagger_step(wrap: Wrap) -> Run:
    config = examples.GruTaggerConfig()
    return training_step(examples.GruTagger(config), examples.tagged_batch(config, 32, 37), wrap)


def masked_lm_step(wrap: Wrap) -> Run:
    config = examples.MaskedLmConfig()
    return training_step(examples.MaskedLm(config), examples.masked_batch(config, 14, 75), wrap)


def conv_translator_step(wrap: Wrap) -> Run:
    config = examples.ConvTranslatorConfig()
    batch = examples.pair_batch(config, 45, 23, 27)
    return training_step(examples.ConvTranslator(config), batch, wrap)


WORKLOADS: dict[str, Callable[[Wrap], Run]] = {
    "softmax-wide": partial(softmax, WIDE, -1),
    "softmax-seed": partial(softmax, (2, 38512), -1),
    "softmax-short": partial(softmax, (16384, 18), -1),
    "softmax-axis0": partial(softmax, (512, 4095), 0),
    "ce-index": partial(cross_entropy, WIDE, 1),
    "ce-cached": partial(cross_entropy, (64, 8000), 1),
    "ce-dense": dense_gold,
    "ce-sparse": sparse_gold,
    "ce-plain": partial(wide_loss, plainly_written),
    "ce-bf16": partial(cross_entropy, WIDE, 1, dtype=torch.bfloat16),
    "squared-error": partial(wide_loss, squared_error),
    "squared-shortcut": squared_shortcut,
    "one-hot-error": partial(wide_loss, one_hot_error),
    "linear-ce": partial(projected_loss, 4096, 256, 32000),
    "linear-ce-large": partial(projected_loss, 16384, 1024, 128000),
    "chain": chain,
    "nmt-tiny": partial(translation_step, TINY, 128, 16),
    "nmt-base": partial(translation_step, BASE, 32, 32),
    "nmt-tiny-512": partial(translation_step, TINY, 512, 16),
    "nmt-base-512": partial(translation_step, BASE, 512, 32),
    "gpt-char": lambda wrap: language_step(Gpt(GPT_CHAR), 12, 64, wrap),
    "gpt-124m": lambda wrap: language_step(Gpt(GPT_124M), 4, 256, wrap),
    "gpt-124m-32": lambda wrap: language_step(Gpt(GPT_124M), 32, 1024, wrap),
    "fnn-lm": lambda wrap: language_step(NGram(10000, 4, 128, 256), 4, 64, wrap),
    "lstm-lm": lambda wrap: language_step(LstmModel(10000, 200, 2), 20, 35, wrap),
    "gru-tagger": gru_tagger_step,
    "masked-lm": masked_lm_step,
    "conv-nmt": conv_translator_step,
    "limit-copy": lambda _: torch.ones(COPIED_BYTES, dtype=torch.uint8).clone,
}


def wrapper(mode: str, device: str) -> Wrap:
    if mode == "eager":
        return lambda function: function
    from torch._inductor.cpu_vec_isa import pick_vec_isa  # slow, and large, to import

    if device == "cpu" and not pick_vec_isa():
        sys.exit("torch.compile would make scalar code here: is libsleef preloaded?")
    return partial(torch.compile, mode="reduce-overhead" if mode == "graphs" else "default")


def make_workload(name: str, wrap: Wrap) -> Run:
    if name in WORKLOADS:
        return WORKLOADS[name](wrap)
    op, sizes, last = name.split(":")
    shape = tuple(map(int, sizes.split("x")))
    if last.isalpha():
        return op_workload(op, shape, last)
    make: Callable[..., Run] = softmax if op == "softmax" else cross_entropy
    return make(shape, int(last), wrap)


def report_on_gpu(name: str, run: Run, seconds: float) -> None:
    together = 10

    def run_and_wait() -> None:
        for _ in range(together):
            run()
        torch.cuda.synchronize()

    report(name, run_and_wait, seconds, together, lambda: torch.cuda.max_memory_reserved() >> 20)


if __name__ == "__main__":
    device, precision, mode, seconds, *names = sys.argv[1:]
    if device != "cpu":
        torch.cuda.set_device(torch.device(device).index or 0)
    torch.set_default_dtype(torch.bfloat16 if precision == "bf16" else torch.float32)
    for name in names:
        if mode != "eager":
            torch.compiler.reset()  # or a second shape would be compiled as a dynamic one
        # Only while inputs are made: a default device slows each of PyTorch's calls.
        with torch.device(device):
            run = make_workload(name, wrapper(mode, device))
        (report if device == "cpu" else report_on_gpu)(name, run, float(seconds))
