"""Weft against PyTorch and sacreBLEU. WEFT_BIN names the programs' folder."""

import os
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import sacrebleu
import torch
from safetensors.torch import load_file

sys.path.append(str(Path(__file__).parents[2] / "bench/peers"))
from torch_transformer import Config, Transformer, make_optimizer, update

BIN = Path(os.environ["WEFT_BIN"])


def packed(recorded, kind, name):
    """The peer packs the projections that Weft keeps apart."""
    for letters in ("qkv", "kv"):
        if f".{letters}_proj." in name:
            return torch.cat([recorded[f"{kind}/{name.replace(letters, one)}"] for one in letters])
    return recorded[f"{kind}/{name}"]


class Peers(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name) / "file"

    def test_training_follows_pytorch(self):
        subprocess.run([BIN / "weft-parity", self.file], check=True)
        recorded = load_file(self.file)
        model = Transformer(Config(8000, 128, 256, 4, 4, dropout=0))
        model.load_state_dict(
            {name: packed(recorded, "weight", name) for name in model.state_dict()}
        )
        optimizer = make_optimizer(model, 1e-3)

        loss_errors, gradient_errors = [], []
        for step in range(20):
            source, lengths, target, gold, our_loss = (
                recorded[f"{step}/{part}"]
                for part in ("source", "lengths", "target", "gold", "loss")
            )
            mask = torch.arange(source.shape[1]) < lengths[:, None, None, None]
            loss = model(source, target, gold, mask)
            loss.backward()
            loss_errors.append(abs(our_loss.item() / loss.item() - 1))
            if step == 0:
                for name, weight in model.named_parameters():
                    difference = packed(recorded, "first_gradient", name) - weight.grad
                    gradient_errors.append((difference.norm() / weight.grad.norm()).item())
            for group in optimizer.param_groups:
                group["lr"] = 1e-3 * min((step + 1) / 5, (5 / (step + 1)) ** 0.5)
            update(model, optimizer)

        print(f"first loss {loss_errors[0]:.1e}, worst gradient {max(gradient_errors):.1e}")
        print(f"worst of 20 losses {max(loss_errors):.1e}")
        self.assertTrue(all(error < 1e-4 for error in [loss_errors[0], *gradient_errors]))
        self.assertTrue(all(error < 1e-3 for error in loss_errors))

    def test_bleu_equals_sacrebleu(self):
        chance = random.Random(1)
        parts = [*"ab  .,-'\"(é3\t\u00a0\u2009„", "&amp;", " der ", " Hund "]
        for count in (1, 2, 3, 300):
            references = [chance.choices(parts, k=chance.randrange(40)) for _ in range(count)]
            outputs = ["".join(p for p in line if chance.random() < 0.8) for line in references]
            references = ["".join(line) for line in references]
            self.file.write_text("".join(line + "\n" for line in references), "utf-8")
            for tokenizer in ("13a", "none"):
                command = [BIN / "weft-nmt", "bleu", self.file, "--tokenize", tokenizer]
                ours = subprocess.check_output(command, input="\n".join([*outputs, ""]).encode())
                theirs = sacrebleu.corpus_bleu(outputs, [references], tokenize=tokenizer)
                self.assertEqual(ours.split()[2].decode(), f"{theirs.score:.2f}")


if __name__ == "__main__":
    unittest.main()
