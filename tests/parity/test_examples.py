"""The models of examples/models/ against the twins that the benchmarks time."""

import sys
import unittest
from dataclasses import asdict
from pathlib import Path

import torch
from bridge import TestCase, ask, worst_error
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from twins import describe

sys.path.append(str(Path(__file__).parents[2] / "bench/peers"))
import torch_examples as peers

TOLERANCES = {torch.float32: 1e-4, torch.float64: 1e-11}


def weights_of(twin: nn.Module) -> dict[str, Tensor]:
    """Under the names that Weft's files have."""
    return {name.replace("in_proj.", "in_proj_"): x for name, x in twin.named_parameters()}


class Examples(TestCase):
    def compare(self, kind: type[nn.Module], config: object, batch: list[Tensor]) -> None:
        for dtype, tolerance in TOLERANCES.items():
            with self.subTest(dtype=dtype):
                twin = kind(config).to(dtype)
                weights = weights_of(twin)
                for weight in weights.values():  # ones and zeros would hide mistakes
                    nn.init.normal_(weight, std=0.3)
                save_file(weights, self.theirs)
                loss = twin(*batch)
                loss.backward()

                reply = ask(
                    layer=describe(kind.__name__, **asdict(config)),
                    dtype=dtype,
                    open=self.theirs,
                    arguments=batch,
                    upstream=[torch.ones_like(loss)],
                    save=self.ours,
                )
                gradients = load_file(self.ours)
                self.assertEqual(gradients.keys(), weights.keys())
                error = worst_error(
                    [*reply["results"], *(gradients[name] for name in weights)],
                    [loss, *(weight.grad for weight in weights.values())],
                )
                print(f"{kind.__name__}, {dtype}: {error:.0e}")
                self.assertLess(error, tolerance)

    def test_gru_tagger(self) -> None:
        config = peers.GruTaggerConfig(vocab=53, tags=7, embedding=11, hidden=13, dropout=0)
        self.compare(peers.GruTagger, config, peers.tagged_batch(config, 5, 9))

    def test_masked_lm(self) -> None:
        config = peers.MaskedLmConfig(
            vocab=53, max_positions=23, width=21, heads=3, feed_forward=37, dropout=0
        )
        self.compare(peers.MaskedLm, config, peers.masked_batch(config, 5, 19))

    def test_conv_translator(self) -> None:
        for taps in (3, 5):
            config = peers.ConvTranslatorConfig(
                source_vocab=41, target_vocab=53, max_positions=13, width=15, taps=taps, dropout=0
            )
            source, _, target, gold = peers.pair_batch(config, 5, 9, 11)
            lengths = torch.tensor([4, 9, 1, 7, 8])
            gold = gold.where(peers.within(torch.tensor([11, 3, 2, 10, 6]), 11), -100)
            self.compare(peers.ConvTranslator, config, [source, lengths, target, gold])


if __name__ == "__main__":
    unittest.main()
