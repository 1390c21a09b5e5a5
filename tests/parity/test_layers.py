"""Each layer against its twin in PyTorch, with the weights passed through files."""

import unittest
from collections import defaultdict

import torch
from bridge import TestCase, ask, differentiate, worst_error
from safetensors.torch import load_file, save_file
from twins import ACTIVATIONS, describe, make

TOLERANCES = {torch.float32: 2e-5, torch.float64: 1e-12}

X = (3, 9, 15)
LENGTHS = torch.tensor([4, 8, 1])
DEEP = {"num_layers": 3, "bidirectional": True}
LLAMA = ("GroupedQueryAttention", 15, 6, 2, 10)

# A layer and its arguments, among which a shape stands for random values.
CASES = [
    (describe("Linear", 15, 37), X),
    (describe("Linear", 67, 1, bias=False), (67,)),
    (describe("LayerNorm", 15), X),
    (describe("LayerNorm", 131, eps=0.1), (5, 131)),
    (describe("RMSNorm", 15, eps=1e-6), X),
    (describe("RMSNorm", 131, eps=0.1), (5, 131)),
    (describe("Embedding", 11, 7), torch.tensor([[10, 0, 3], [3, 3, 5]])),
    (describe("Conv1d", 9, 5, 3), X),
    (describe("Conv1d", 9, 5, 1, stride=4, bias=False), X),
    (describe("Conv1d", 9, 5, 4, padding=5), X),
    (describe("Conv1d", 9, 9, 5, dilation=3, groups=9), X),
    (describe("Conv1d", 9, 6, 4, stride=3, padding=2, dilation=2, groups=3), X),
    (describe("Sequential", 15, 33, 7), X),
    *((describe("FeedForward", 15, 37, activation=name), X) for name in ACTIVATIONS),
    (describe("GatedFeedForward", 15, 37, activation="silu", bias=False), X),
    (describe("GatedFeedForward", 15, 37, activation="gelu"), X),
    (describe("MultiheadAttention", 15, 3), X),
    (describe("MultiheadAttention", 15, 5, causal=True), X, LENGTHS),
    (describe("MultiheadAttention", 15, 1), X, LENGTHS, (3, 71, 15)),
    (describe("GroupedQueryAttention", 15, 3, 1, 7, bias=False), X),
    (describe(*LLAMA, bias=False, base=1e4), X),
    (describe(*LLAMA, base=5e5, pieces=[4, 1, 1, 3]), X),
    (describe(*LLAMA, bias=False, base=1e4, pieces=[1] * 41), (2, 41, 15)),
    *(
        case
        for name, states in (("LSTM", 2), ("GRU", 1))
        for case in [
            (describe(name, 15, 19), X),
            (describe(name, 15, 7, num_layers=2, bias=False), X, None, *[(2, 3, 7)] * states),
            (describe(name, 15, 7, bidirectional=True), X, LENGTHS),
            (describe(name, 15, 7, **DEEP), X),
            (describe(name, 15, 19, **DEEP), X, LENGTHS, *[(6, 3, 19)] * states),
        ]
    ),
]


class Layers(TestCase):
    def check_each(self, compare):
        for dtype, tolerance in TOLERANCES.items():
            errors = defaultdict(list)
            for layer, *shapes in CASES:
                xs = [torch.randn(x, dtype=dtype) if isinstance(x, tuple) else x for x in shapes]
                with self.subTest(layer=layer, dtype=dtype):
                    request = {"layer": layer, "dtype": dtype, "arguments": xs, "save": self.ours}
                    errors[layer["name"]].append(error := compare(make(layer, dtype), request))
                    self.assertLess(error, tolerance)
            print(dtype, ", ".join(f"{name} {max(each):.0e}" for name, each in errors.items()))

    def test_results_and_gradients_with_pytorchs_weights(self):
        def compare(twin, request):
            save_file(twin.state_dict(), self.theirs)
            results, upstream, gradients = differentiate(twin, request["arguments"])
            reply = ask(**request, open=self.theirs, upstream=upstream)
            saved, weights = load_file(self.ours), dict(twin.named_parameters())
            return worst_error(
                [*reply["results"], *reply["gradients"], *(saved[name] for name in weights)],
                [*results, *gradients, *(weight.grad for weight in weights.values())],
            )

        self.check_each(compare)

    def test_results_with_wefts_weights(self):
        def compare(twin, request):
            reply = ask(**request)
            twin.load_state_dict(load_file(self.ours), strict=True)
            return worst_error(reply["results"], differentiate(twin, request["arguments"])[0])

        self.check_each(compare)


if __name__ == "__main__":
    unittest.main()
