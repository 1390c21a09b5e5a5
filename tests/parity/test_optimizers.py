"""Ten steps of each optimiser against torch.optim's, compared by how the weights have moved."""

import unittest
from fnmatch import fnmatch
from unittest import mock

import torch
from bridge import TestCase, ask
from safetensors.torch import load_file, save_file
from twins import describe, make

LAYER = describe("Sequential", 15, 33, 7)  # a tall matrix, a wide one, and vectors

# A group is its names, the factor on its learning rate, and its weight decay.
SHARED = {
    "lr": 0.02,
    "weight_decay": 0.5,
    "clip": 0.5,
    "no_decay": ["*.bias"],
    "groups": [(["3.weight"], 2, 0.05), (["3.*", "2.*"], 0.3, 0.9)],
    "freeze": ["2.bias"],
}

CASES = [
    *((name, options) for name in ("SGD", "Adam", "AdamW", "Muon") for options in ({}, SHARED)),
    ("SGD", {"lr": 0.05, "momentum": 0.9}),
    ("SGD", {"lr": 0.05, "momentum": 0.8, "nesterov": True, "weight_decay": 0.1}),
    ("SGD", {**SHARED, "momentum": 0.9, "nesterov": True}),
    ("Adam", {"lr": 0.01, "betas": (0.7, 0.9), "eps": 0.01, "weight_decay": 0.1}),
    ("AdamW", {"lr": 0.01, "betas": (0.7, 0.9), "eps": 0.01, "weight_decay": 0.1}),
    ("Muon", {"lr": 0.02, "momentum": 0.7, "nesterov": False, "ns_steps": 3}),
    ("Muon", {"lr": 0.02, "adjust_lr_fn": "match_rms_adamw", "adamw": ["3.weight"]}),
]


def tolerance(name, options, dtype):
    if name == "Muon" and dtype == torch.float32:
        return 0.03  # PyTorch rounds 15 products in a row to bf16, each by up to 0.4%
    if dtype == torch.float32:
        return 1e-3  # weights are rounded to 1e-7 of their size, and may move by only 1e-4 of it
    return 1e-5 if "clip" in options else 1e-11  # PyTorch adds 1e-6 to the norm


def matches(name, patterns):
    return any(fnmatch(name, pattern) for pattern in patterns)


def make_optimizers(twin, kind, clip=0, no_decay=(), groups=(), freeze=(), adamw=(), **options):
    """One for each parameter."""
    for name, weight in twin.named_parameters():
        weight.requires_grad_(not matches(name, freeze))
        optimizer = getattr(torch.optim, kind)([torch.zeros(1, 1)], **options)
        lr, decay = optimizer.defaults["lr"], optimizer.defaults["weight_decay"]
        scale, decay = next((rest for names, *rest in groups if matches(name, names)), (1, decay))
        own = {"lr": lr * scale, "weight_decay": 0 if matches(name, no_decay) else decay}
        if kind == "Muon" and (weight.ndim != 2 or matches(name, adamw)):
            yield torch.optim.AdamW([weight], **own)
        else:
            yield type(optimizer)([weight], **options | own)


def train(twin, kind, options, batches):
    optimizers = list(make_optimizers(twin, kind, **options))
    for x, target in batches:
        torch.nn.functional.mse_loss(twin(x), target).backward()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), options.get("clip", torch.inf))
        for optimizer in optimizers:
            optimizer.step()
        twin.zero_grad()


class Optimizers(TestCase):
    def compare(self, name, options, dtype):
        twin = make(LAYER, dtype)
        save_file(twin.state_dict(), self.theirs)
        first = load_file(self.theirs)
        batches = [[torch.randn(41, width, dtype=dtype) for width in (15, 7)] for _ in range(10)]
        # In f64, PyTorch's Muon is kept from rounding to bf16, so that it too can be held tightly.
        with mock.patch("torch.bfloat16", dtype if dtype == torch.float64 else torch.bfloat16):
            train(twin, name, options, batches)

        def error(our_options):
            request = {"layer": LAYER, "dtype": dtype, "open": self.theirs, "save": self.ours}
            ask(**request, optimizer=describe(name, **our_options), batches=batches)
            ours = load_file(self.ours)
            errors = [
                (ours[key] - last).norm() / (last - first[key]).norm().clamp(min=1e-30)
                for key, last in twin.state_dict().items()
            ]
            return torch.stack(errors).max().item()

        right = error(options)
        # The check is worth something only if it notices when any one option is not obeyed.
        wrong = [{key: options[key] for key in options if key != lost} for lost in options]
        wrong.append(options | {"lr": 1.1 * options.get("lr", 1e-3)})
        nearest_wrong = min(map(error, wrong))
        print(f"{name} {dtype} {right:.0e}, or {nearest_wrong:.0e} if wrong:", *options)
        self.assertLess(right, tolerance(name, options, dtype))
        self.assertGreater(nearest_wrong, tolerance(name, options, dtype))

    def test_ten_steps(self):
        for name, options in CASES:
            for dtype in (torch.float32, torch.float64):
                with self.subTest(name, options=options, dtype=dtype):
                    self.compare(name, options, dtype)


if __name__ == "__main__":
    unittest.main()
