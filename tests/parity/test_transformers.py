"""weft-lm against transformers, on pretrained models and on small ones that it initialises."""

import json
import math
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import torch
from bridge import TestCase, ask
from hub import FOLDERS, GPT2

# isort: split
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    GPT2Config,
    LlamaConfig,
    PreTrainedModel,
)

DATA = os.environ.get("WEFT_DATA_DIR")
TEXT = (
    "The ferry left at 7:45, and the town's lamps went out one by one. Nobody on deck spoke.\n"
    "Der Fährmann zählte die Gäste zweimal. 渡し船は霧の中へ消えた。 Паром шёл медленно. 🙂\n\n"
    "def crossings(days):\n    return [day for day in days if day.wind < 12.5]\n"
)
PROMPTS = ["The oldest bridge in the city", "def add(a, b):\n", "東京は", "1, 2, 3,"]
SMALL = {
    "gpt2": GPT2Config(n_embd=48, n_layer=2, n_head=3, n_positions=256, n_inner=80),
    "gpt2, untied": GPT2Config(
        n_embd=32, n_layer=1, n_head=2, activation_function="gelu", tie_word_embeddings=False
    ),
    "llama": LlamaConfig(
        vocab_size=50304,
        hidden_size=48,
        intermediate_size=72,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        head_dim=20,
        attention_bias=True,
        mlp_bias=True,
        rope_theta=500.0,
    ),
    "llama 3": LlamaConfig(
        vocab_size=50257,
        hidden_size=64,
        intermediate_size=72,
        num_hidden_layers=1,
        num_attention_heads=2,
        rope_parameters={
            "rope_type": "llama3",
            "rope_theta": 500.0,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        },
    ),
}


def lm(*arguments: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
    command = [Path(os.environ["WEFT_BIN"]) / "weft-lm", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done


def load(folder: Path) -> PreTrainedModel:
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not report["missing_keys"], report
    return model.requires_grad_(False)


def encode(folder: Path, text: str) -> list[int]:
    return AutoTokenizer.from_pretrained(folder).encode(text)


def losses(model: PreTrainedModel, ids: list[int]) -> torch.Tensor:
    """Of every token but the first."""
    logits = model(torch.tensor([ids[:-1]])).logits[0]
    return torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:]), reduction="none")


def begun(folder: Path, text: str) -> list[int]:
    return [AutoTokenizer.from_pretrained(folder).bos_token_id, *encode(folder, text)]


class Transformers(TestCase):
    def assert_same_logits(self, name: str, folder: Path) -> None:
        """At once, and in parts through the cache."""
        ids = torch.tensor(encode(folder, TEXT))
        ids = torch.stack([ids, ids.flip(0)])
        theirs = load(folder)(ids).logits
        for parts in ([ids], ids.tensor_split([9, 10, 11, 40], dim=1)):
            ours = torch.cat(ask(model=folder, arguments=parts)["results"], dim=1)
            error = (ours - theirs).abs().max().item()
            print(f"{name}, in {len(parts)} parts: logits differ by {error:.1e}")
            self.assertLess(error, 1e-3)

    def save(self, model: PreTrainedModel, **options: str) -> Path:
        shutil.rmtree(self.theirs, ignore_errors=True)
        model.save_pretrained(self.theirs, **options)
        AutoTokenizer.from_pretrained(FOLDERS[GPT2]).save_pretrained(self.theirs)
        return self.theirs

    def fine_tune(self, start: Path, text: str, valid: str, *flags: object) -> list[float]:
        """Into `self.ours`. Returns the validation losses that it logs."""
        files = [self.ours.with_name("train.txt"), self.ours.with_name("valid.txt")]
        for file, contents in zip(files, (text, valid), strict=True):
            file.write_text(contents, "utf-8")
        paths = ["--init", start, "--text", files[0], "--valid", files[1], "--model", self.ours]
        log = lm("train", *paths, "--overwrite", *flags).stderr
        return [float(loss) for loss in re.findall(r"valid loss (\S+)", log)]

    def test_logits(self) -> None:
        for name, folder in FOLDERS.items():
            with self.subTest(name):
                self.assert_same_logits(name, folder)

    def test_half_precision_weights(self) -> None:
        for dtype in (torch.float16, torch.bfloat16):
            with self.subTest(dtype):
                self.assert_same_logits(f"{dtype}", self.save(load(FOLDERS[GPT2]).to(dtype)))

    def test_other_shapes_in_shards_and_fine_tuned(self) -> None:
        for name, config in SMALL.items():
            with self.subTest(name):
                model = AutoModelForCausalLM.from_config(config).requires_grad_(False)
                for weight in model.parameters():  # as initialised, they hardly use the positions
                    weight += 0.2 * torch.randn_like(weight)
                self.assert_same_logits(name, self.save(model, max_shard_size="1MB"))
                self.fine_tune(self.theirs, TEXT, TEXT, "--steps", 2)
                self.assert_same_logits(f"{name}, fine-tuned", self.ours)

    def test_greedy_text(self) -> None:
        for name, folder in FOLDERS.items():
            model, tokenizer = load(folder), AutoTokenizer.from_pretrained(folder)
            for prompt in PROMPTS:
                with self.subTest(name, prompt=prompt):
                    ids = torch.tensor([tokenizer.encode(prompt)])
                    theirs = model.generate(ids, do_sample=False, max_new_tokens=32)[0].tolist()
                    new = [each for each in theirs[ids.numel() :] if each != tokenizer.eos_token_id]
                    flags = ["--prompt", prompt, "--temperature", 0, "--max-tokens", 32]
                    ours = lm("generate", "--model", folder, *flags).stdout
                    self.assertEqual(ours, tokenizer.decode(new) + "\n")

    def assert_same_score(self, ours: dict[str, float], theirs: torch.Tensor, text: str) -> None:
        self.assertEqual(ours["tokens"], len(theirs))
        self.assertAlmostEqual(ours["perplexity"] / theirs.mean().exp().item(), 1, delta=1e-4)
        bits = theirs.sum().item() / math.log(2)
        self.assertAlmostEqual(ours["bits_per_byte"], bits / len(text.encode()), delta=1e-4)

    def test_perplexity(self) -> None:
        for name, folder in FOLDERS.items():
            model, ids = load(folder), begun(folder, TEXT)
            with self.subTest(name, way="whole"):
                ours = json.loads(lm("score", "--model", folder, stdin=TEXT).stdout)
                theirs = losses(model, ids)
                print(f"{name}: perplexity {ours['perplexity']:.4f}, {theirs.mean().exp():.4f}")
                self.assert_same_score(ours, theirs, TEXT)
            with self.subTest(name, way="in windows"):
                ours = lm("score", "--model", folder, "--window", 48, "--stride", 20, stdin=TEXT)
                theirs = losses(model, ids[:49])
                while (done := 1 + len(theirs)) < len(ids):
                    end = min(done + 20, len(ids))
                    theirs = torch.cat([theirs, losses(model, ids[end - 49 : end])[done - end :]])
                self.assert_same_score(json.loads(ours.stdout), theirs, TEXT)
            with self.subTest(name, way="by line"):
                ours = lm("score", "--model", folder, "--lines", stdin=TEXT).stdout.splitlines()
                for score, line in zip(ours, TEXT.splitlines(keepends=True), strict=True):
                    theirs = losses(model, begun(folder, line))
                    self.assert_same_score(json.loads(score), theirs, line)
            with self.subTest(name, way="a completion"):
                prompt, completion = "The capital of Peru is", " Lima."
                line = json.dumps({"prompt": prompt, "completion": completion})
                ours = json.loads(lm("score", "--model", folder, stdin=line).stdout)
                gold = [*encode(folder, completion), model.config.eos_token_id]
                theirs = losses(model, encode(folder, prompt) + gold)[-len(gold) :]
                self.assert_same_score(ours, theirs, completion)

    @unittest.skipUnless(DATA, "needs WEFT_DATA_DIR")
    def test_fine_tuning_on_shakespeare(self) -> None:
        plays = Path(DATA, "tinyshakespeare/input.txt").read_text("utf-8")
        cut = plays.index("\n", len(plays) * 9 // 10) + 1
        valid = plays[cut : plays.index("\n", cut + 10_000) + 1]
        flags = ["--steps", 30, "--context", 128, "--batch-size", 4]
        before, *_, after = self.fine_tune(FOLDERS[GPT2], plays[:cut], valid, *flags)
        print(f"fine-tuning takes the validation loss from {before} to {after}")
        self.assertLess(after, before - 0.2)
        self.assert_same_logits("fine-tuned", self.ours)
        self.assertEqual(encode(self.ours, TEXT), encode(FOLDERS[GPT2], TEXT))


if __name__ == "__main__":
    unittest.main()
