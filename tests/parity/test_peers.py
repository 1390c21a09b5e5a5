"""Weft against PyTorch and sacreBLEU. WEFT_BIN names the programs' folder."""

import os
import random
import string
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
DATA = os.environ.get("WEFT_DATA_DIR")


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


class Metrics(unittest.TestCase):
    SPACES = " \t\v\f\r\x1c\x1f\x85\xa0\u1680\u2000\u2009\u2028\u2029\u202f\u205f\u3000"
    NOT_SPACES = "\x01\x7f\xad\u180e\u200b\u2060"
    MARKUP = ("&amp;", "&quot;", "&lt;", "&gt;", "&amp;lt;", "&amp;quot;", "<skipped>", "&")
    KINDS = (
        string.punctuation,
        "0123٣３..,,--",
        "aAbéßİ„“e\u0301я犬がกั😀𝒜",
        SPACES,
        NOT_SPACES,
        MARKUP,
        (" der ", " Hund ", " läuft ", " 3.5 ", " 1,000-", "... "),
    )

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, outputs: list[str], references: list[list[str]]) -> list[Path]:
        files = [self.folder / str(i) for i in range(1 + len(references))]
        for file, lines in zip(files, [outputs, *references], strict=True):
            file.write_bytes("".join(line + "\n" for line in lines).encode())
        return files

    def ours(self, files: list[Path], *flags: str) -> str:
        command = [BIN / "weft-nmt", "bleu", *files[1:], *flags]
        return subprocess.check_output(command, input=files[0].read_bytes()).decode().rstrip()

    def compare(self, outputs: list[str], references: list[list[str]]) -> None:
        files = self.write(outputs, references)
        for tokenizer in ("13a", "none"):
            bleu = sacrebleu.corpus_bleu(outputs, references, tokenize=tokenizer, force=True)
            precisions = "/".join(f"{each:.1f}" for each in bleu.precisions)
            self.assertEqual(
                self.ours(files, "--tokenize", tokenizer),
                f"BLEU = {bleu.score:.2f}  precisions {precisions}  "
                f"brevity penalty {bleu.bp:.3f}  words {bleu.sys_len} / {bleu.ref_len}",
            )
        chrf = sacrebleu.corpus_chrf(outputs, references)
        self.assertEqual(self.ours(files, "--metric", "chrf").split()[2], f"{chrf.score:.2f}")

    def random_texts(self, seed: int, lines: int, versions: int) -> list[list[str]]:
        """Versions of one text, each with parts of its own left out."""
        chance = random.Random(seed)
        lengths = chance.choices((0, 1, 2, 3, 5, 8, 20, 60), k=lines)
        text = [[chance.choice(chance.choice(self.KINDS)) for _ in range(n)] for n in lengths]

        def version(parts: list[str]) -> str:
            kept = chance.choice((0, 0.5, 0.8, 0.9, 0.9, 1))
            return "".join(part for part in parts if chance.random() < kept)

        return [[version(parts) for parts in text] for _ in range(versions)]

    def test_random_text(self) -> None:
        for seed in range(150):
            with self.subTest(seed=seed):
                lines = (1, 2, 3, 10, 300)[seed % 5]
                outputs, *references = self.random_texts(seed, lines, 2 + seed % 4)
                self.compare(outputs, references)

    def test_every_character_is_white_space_or_not_as_in_python(self) -> None:
        # Not NUL, which is refused, nor the line end and the surrogates.
        codes = [*range(1, 10), *range(11, 0xD800), *range(0xE000, 0x10000)]
        self.compare([f"a{chr(code)}b" for code in codes], [["a b"] * len(codes)])

    def test_the_command_lines_agree_on_empty_lines(self) -> None:
        outputs, *references = self.random_texts(0, 300, 4)
        files = self.write(outputs, references)
        for metric in ("bleu", "chrf"):
            flags = ["-i", files[0], "-m", metric, "--score-only", "--width", "2"]
            theirs = subprocess.check_output(
                [sys.executable, "-m", "sacrebleu", *files[1:], *flags], text=True
            )
            self.assertEqual(self.ours(files, "--metric", metric).split()[2], theirs.strip())

    @unittest.skipUnless(DATA, "needs WEFT_DATA_DIR")
    def test_multi30k(self) -> None:
        raw, tokenized, english = (
            Path(DATA, "multi30k", name).read_text("utf-8").splitlines()
            for name in ("val.de", "val.tok.de", "val.en")
        )
        chance = random.Random(1)
        outputs = [" ".join(w for w in line.split() if chance.random() < 0.8) for line in raw]
        for references in ([raw], [tokenized], [tokenized, english, raw]):
            self.compare(outputs, references)
        self.compare(tokenized, [raw, english])


if __name__ == "__main__":
    unittest.main()
