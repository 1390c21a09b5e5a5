"""The Transformer's options against a twin in PyTorch: the loss, every gradient and attention."""

import unittest
from types import SimpleNamespace
from unittest import mock

import torch
from bridge import TestCase, ask, worst_error
from safetensors.torch import load_file, save_file
from translator_twin import Transformer
from twins import describe

TOLERANCES = {torch.float32: 1e-4, torch.float64: 1e-11}

PLAIN = {
    "vocab": 23,
    "width": 12,
    "feed_forward": 19,
    "heads": 3,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "post_norm": False,
    "relative_positions": 0,
    "dropout": 0,
    "attention_dropout": 0,
    "activation_dropout": 0,
}
OPTIONS = [
    {"post_norm": True},
    {"relative_positions": 20},
    {"relative_positions": 2},
    {"encoder_layers": 1, "decoder_layers": 3},
    {"encoder_layers": 3, "decoder_layers": 1},
    {"dropout": 0.1},
    {"attention_dropout": 0.2},
    {"activation_dropout": 0.3},
]
TOGETHER = {name: value for option in OPTIONS for name, value in option.items()}


def batch():
    gold = torch.randint(23, (3, 7))
    gold[0, 4:] = gold[2, 1:] = -100
    return torch.randint(23, (3, 9)), torch.tensor([5, 9, 1]), torch.randint(23, (3, 7)), gold


class Translator(TestCase):
    def wefts_dropout(self, x, p, *_, **__):
        """With Weft's next mask. They match only if both drop the same things in the same order."""
        ones = torch.ones(x.shape, dtype=x.dtype)
        request = {"layer": describe("Dropout", p=p), "dtype": x.dtype, "arguments": [ones]}
        mask = ask(**request, save=self.ours)["results"][0]
        self.assertEqual(bool((mask == 0).any()), p > 0)
        return x * mask

    def error(self, config, dtype):
        twin = Transformer(SimpleNamespace(**config)).to(dtype)
        weights = twin.by_wefts_names()
        for name, weight in weights.items():  # ones and zeros would hide mistakes
            torch.nn.init.normal_(weight, mean=float("norm.weight" in name), std=0.3)
        save_file({name: weight.detach() for name, weight in weights.items()}, self.theirs)

        arguments = batch()
        results = ask(
            layer=describe("Transformer", **config),
            dtype=dtype,
            arguments=arguments,
            upstream=[torch.ones((), dtype=dtype)],
            open=self.theirs,
            save=self.ours,
        )["results"]
        gradients = {name: x.clone() for name, x in load_file(self.ours).items()}
        self.assertEqual(gradients.keys(), weights.keys())

        with mock.patch("torch.nn.functional.dropout", self.wefts_dropout):
            loss, _ = twin(*arguments)
        loss.backward()
        _, attention = twin.eval()(*arguments)
        return worst_error(
            [*results, *(gradients[name] for name in weights)],
            [loss, attention, *(weight.grad for weight in weights.values())],
        )

    def test_each_option_and_all_together(self):
        for dtype, tolerance in TOLERANCES.items():
            for options in ({}, *OPTIONS, TOGETHER, TOGETHER | {"post_norm": False}):
                with self.subTest(options=options, dtype=dtype):
                    error = self.error(PLAIN | options, dtype)
                    print(f"{dtype} {error:.0e} {options}")
                    self.assertLess(error, tolerance)


if __name__ == "__main__":
    unittest.main()
