"""Runs weft-lm as a user would."""

import json
import math
import os
import random
import re
import shutil
import tempfile
import unittest
from functools import partial
from pathlib import Path
from typing import Any

from language_reference import Reference, read_tensors, write_tensors
from running import Done, FolderTest, run

lm = partial(run, "weft-lm", env=os.environ | {"OMP_NUM_THREADS": "1"})  # the models are tiny

VERSE = "the café is shut\nso we go 家\n"
SMALL = ["--width", 16, "--context", 32, "--batch-size", 4, "--lr", 0.01, "--warmup", 10]
SHAPES = {
    "char": ["--layers", 2, "--heads", 2],
    "gpt2": ["--layers", 2, "--heads", 2],
    "llama": ["--layers", 2, "--heads", 4, "--key-value-heads", 2, "--feed-forward", 24],
    "fnn": ["--feed-forward", 24],
    "lstm": [],
}


class Lm(FolderTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.write("verse.txt", VERSE * 40)
        for preset, shape in SHAPES.items():
            flags = ["--preset", preset, "--tokenizer", "characters", "--steps", 800]
            cls.train(preset, *SMALL, *shape, *flags).check_returncode()

    @classmethod
    def write(cls, name: str, text: str) -> Path:
        (cls.folder / name).write_text(text, "utf-8")
        return cls.folder / name

    @classmethod
    def train(cls, name: str, *flags: object, text: str = "verse.txt") -> Done:
        return lm("train", "--text", cls.folder / text, "--model", cls.folder / name, *flags)

    def generate(self, name: str, prompt: str, *flags: object) -> Done:
        return lm("generate", "--model", self.folder / name, "--prompt", prompt, *flags)

    def scores(self, name: str, text: str, *flags: object) -> list[dict[str, Any]]:
        done = lm("score", "--model", self.folder / name, *flags, stdin=text.encode())
        self.assertEqual(done.returncode, 0, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def copy(self, name: str, **settings: object) -> Path:
        """Of a model, with changes to its config.json."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        shutil.copytree(self.folder / name, folder, dirs_exist_ok=True)
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | settings))
        return folder

    def assert_scores_as_the_reference(self, folder: Path) -> None:
        text = "we shut the 家 café\n"
        tokens = json.loads((folder / "weft-tokenizer.json").read_bytes())["tokens"]
        expected = Reference(folder).log_probability([tokens.index(c) for c in "\n" + text])
        [found] = self.scores(folder.name, text)
        self.assertAlmostEqual(found["log_probability"], expected, delta=1e-3)
        self.assertAlmostEqual(math.log(found["perplexity"]), -expected / len(text), delta=1e-4)
        bits = -expected / math.log(2)
        self.assertAlmostEqual(found["bits_per_byte"], bits / len(text.encode()), delta=1e-4)

    def test_each_model_computes_what_its_files_say(self) -> None:
        for preset in SHAPES:
            with self.subTest(preset):
                self.assert_scores_as_the_reference(self.folder / preset)
        self.assert_scores_as_the_reference(self.copy("llama", rope_theta=50, rms_norm_eps=0.1))
        self.assert_scores_as_the_reference(self.copy("gpt2", layer_norm_epsilon=0.1))

    def test_llama_3_stretches_the_slow_rotations(self) -> None:
        scaling = {"rope_type": "llama3", "factor": 8, "original_max_position_embeddings": 16}
        for low, high in ((1, 4), (0.5, 2)):
            factors = {"low_freq_factor": low, "high_freq_factor": high}
            self.assert_scores_as_the_reference(self.copy("llama", rope_scaling=scaling | factors))

    def test_generation_stops_at_any_end_token_that_the_folder_names(self) -> None:
        folder = self.copy("lstm")
        tokens = json.loads((folder / "weft-tokenizer.json").read_bytes())["tokens"]
        ends = [tokens.index("家"), tokens.index("é")]
        (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": ends}))
        self.assertEqual(self.generate(folder.name, "the", "--top-k", 1).stdout, b" caf\n")

    def test_each_model_learns_and_goes_on_past_its_context(self) -> None:
        for preset in SHAPES:
            with self.subTest(preset):
                flags = ["--temperature", 0, "--max-tokens", 3 * len(VERSE)]
                done = self.generate(preset, VERSE, *flags)
                self.assertEqual((done.stdout.decode(), done.stderr), (3 * VERSE + "\n", b""))

    def test_each_preset_trains_with_its_own_tokenizer_and_reports(self) -> None:
        for preset, shape in SHAPES.items():
            with self.subTest(preset):
                flags = ["--preset", preset, "--valid", self.folder / "verse.txt", "--epochs", 3]
                done = self.train(f"own {preset}", *SMALL, *shape, *flags)
                log = done.stderr.decode()
                self.assertEqual((done.returncode, done.stdout), (0, b""), log)
                losses = list(map(float, re.findall(r"valid loss ([\d.]+) .* tokens/s", log)))
                self.assertEqual(len(losses), 3)
                self.assertLess(losses[2], losses[0])

    def test_the_seed_decides_the_sample(self) -> None:
        first, again, other = (
            self.generate("char", "", "--temperature", 3, "--no-stop", "--seed", seed).stdout
            for seed in (5, 5, 6)
        )
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)
        greedy = self.generate("char", "so", "--temperature", 0).stdout
        for flag, value in (("--top-k", 1), ("--top-p", 0.01)):
            self.assertEqual(
                self.generate("char", "so", "--temperature", 3, flag, value).stdout, greedy
            )

    def test_random_bytes_come_out_as_whole_characters(self) -> None:
        self.train("bytes", *SMALL, *SHAPES["gpt2"], "--preset", "gpt2", "--steps", 1)
        text = self.generate("bytes", "", "--no-stop", "--max-tokens", 500).stdout.decode("utf-8")
        self.assertIn("\ufffd", text)

    def test_a_long_prompt_is_read_from_its_end_with_a_warning(self) -> None:
        done = self.generate("char", VERSE * 3 + "the c", "--temperature", 0, "--max-tokens", 3)
        self.assertEqual(done.stdout.decode(), "afé\n")
        self.assertIn(b"the last 32", done.stderr)

    def test_lines_are_scored_as_they_are_alone(self) -> None:
        lines = ["the café is shut", "", "shut is café the", "so"]
        for preset in ("llama", "fnn", "lstm"):
            found = self.scores(preset, "\n".join(lines), "--lines")
            self.assertEqual([each["line"] for each in found], [1, 2, 3, 4])
            self.assertGreater(found[0]["log_probability"], found[2]["log_probability"])
            for index in (0, 2, 3):
                [alone] = self.scores(preset, lines[index])
                self.assertAlmostEqual(found[index]["loss"], alone["loss"], delta=1e-4)
                self.assertEqual(found[index]["bytes"], alone["bytes"])

    def test_a_score_states_its_windows(self) -> None:
        for preset, flags, stated in (
            ("char", [], (32, 16)),
            ("char", ["--window", 8, "--stride", 3], (8, 3)),
            ("lstm", [], ("whole", "whole")),
            ("lstm", ["--window", 8], (8, 4)),
        ):
            [found] = self.scores(preset, VERSE * 5, *flags)
            self.assertEqual((found["window"], found["stride"]), stated)
            self.assertEqual(found["tokens"], 5 * len(VERSE))

    def test_a_prompt_is_left_out_of_the_loss(self) -> None:
        chance = random.Random(1)
        pairs = [
            {"prompt": "".join(chance.choices("abcdefgh", k=8)) + key, "completion": answer}
            for key, answer in [("?", "yes"), ("!", "no")] * 40
        ]
        path = self.write("pairs.jsonl", "".join(json.dumps(pair) + "\n" for pair in pairs))
        for preset in ("char", "lstm"):
            flags = ["--preset", preset, "--tokenizer", "characters", "--steps", 600]
            name = f"pairs {preset}"
            log = self.train(name, *SMALL, *SHAPES[preset], *flags, text=path.name).stderr.decode()
            # No model could guess the prompts' letters.
            self.assertLess(float(re.findall(r"step 600  loss ([\d.]+)", log)[0]), 0.2)
            self.assertEqual(self.generate(name, "hagfbead!", "--top-k", 1).stdout, b"no\n")
            found = self.scores(name, path.read_text(), "--lines")
            self.assertEqual([each["tokens"] for each in found], [4, 3] * 40)

    def test_a_text_shorter_than_the_context_trains(self) -> None:
        self.write("short.txt", "hi")
        for preset, shape in SHAPES.items():
            flags = ["--preset", preset, "--steps", 250]
            done = self.train(f"short {preset}", *SMALL, *shape, *flags, text="short.txt")
            self.assertEqual(
                re.findall(rb"step (\d+)  loss", done.stderr), [b"100", b"200", b"250"]
            )
            self.assertRegex(self.generate(f"short {preset}", "", "--top-k", 1).stdout, b"^hi\n")

    def test_the_seed_and_the_saved_config_repeat_a_run(self) -> None:
        for name, seed in (("first", 5), ("other", 6)):
            self.train(name, *SMALL, "--preset", "lstm", "--steps", 3, "--seed", seed)
        config = self.folder / "first/config.toml"
        lm("train", "--config", config, "--model", self.folder / "again")
        self.assertTrue(self.weights("first") == self.weights("again"))
        self.assertTrue(self.weights("first") != self.weights("other"))

    def test_bf16_trains_and_saves_f32(self) -> None:
        for preset in SHAPES:
            flags = ["--init", self.folder / preset, "--steps", 2, "--precision", "bf16"]
            self.train(f"narrow {preset}", *flags).check_returncode()
            self.assert_scores_as_the_reference(self.folder / f"narrow {preset}")

    def test_fine_tuning_starts_from_the_weights_and_keeps_the_settings(self) -> None:
        start = self.copy("gpt2", torch_dtype="bfloat16", mine=[1])
        (start / "generation_config.json").write_text('{"top_k": 3}')
        self.train("same", "--init", start, "--preset", "gpt2", "--steps", 1, "--lr", 0)
        self.assertTrue(self.weights("same") == self.weights("gpt2"))
        config = json.loads((self.folder / "same/config.json").read_text())
        self.assertEqual((config["mine"], config["torch_dtype"]), ([1], "float32"))
        self.assertEqual((self.folder / "same/generation_config.json").read_text(), '{"top_k": 3}')

        text = self.write("new.txt", "we shut the café\n" * 40)
        flags = ["--init", start, "--valid", text, "--epochs", 0, "--steps", 30, "--lr", 0.01]
        log = self.train("tuned", *flags, text=text.name).stderr.decode()
        before, after = map(float, re.findall(r"valid loss ([\d.]+)", log))
        self.assertLess(after, before / 2)
        self.assert_fails(self.train("never", "--init", start, "--preset", "lstm"), "lstm")
        self.assert_fails(self.train("never", "--init", start, "--context", 33), "33", "32")
        self.assert_fails(self.train("never", "--init", start, "--width", 8), "--width")

    def test_weights_may_be_narrow_sharded_and_named_as_in_older_files(self) -> None:
        for preset, dtype, body, buffer in (
            ("gpt2", "F16", "transformer.", "h.0.attn.bias"),
            ("llama", "BF16", "model.", "layers.0.self_attn.rotary_emb.inv_freq"),
        ):
            folder = self.copy(preset)
            tensors = read_tensors(folder / "model.safetensors")
            (folder / "model.safetensors").unlink()
            tensors = {name.removeprefix(body): each for name, each in tensors.items()}
            tensors[buffer] = ([2], [1.0, 0.5])
            places = {name: f"part-{i % 2}.safetensors" for i, name in enumerate(tensors)}
            for shard in set(places.values()):
                own = {name: each for name, each in tensors.items() if places[name] == shard}
                write_tensors(folder / shard, own, dtype)
            (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
            [narrow], [wide] = (self.scores(name, "we shut") for name in (folder.name, preset))
            self.assertNotEqual(narrow["loss"], wide["loss"])
            self.assertAlmostEqual(narrow["loss"] / wide["loss"], 1, delta=0.05)
            (folder / "part-1.safetensors").unlink()
            self.assert_fails(self.generate(folder.name, ""), "part-1.safetensors")

    def test_an_output_layer_may_have_weights_of_its_own(self) -> None:
        for preset, embedding in (("gpt2", "transformer.wte"), ("llama", "model.embed_tokens")):
            tied, untied = self.copy(preset), self.copy(preset, tie_word_embeddings=False)
            self.assert_fails(self.generate(untied.name, ""), "lm_head.weight is missing")
            tensors = read_tensors(tied / "model.safetensors")
            shape, values = tensors[f"{embedding}.weight"]
            for folder in (tied, untied):
                head = {"lm_head.weight": (shape, values[::-1])}
                write_tensors(folder / "model.safetensors", tensors | head)
            self.assert_scores_as_the_reference(untied)
            self.assert_fails(self.generate(tied.name, ""), "tied but differ")

    def test_what_is_not_supported_is_refused_by_name(self) -> None:
        for preset, key, value, *named in (
            ("gpt2", "model_type", "mistral", "mistral"),
            ("gpt2", "architectures", ["GPT2ForSequenceClassification"], "SequenceClassification"),
            ("gpt2", "activation_function", "mish", "mish"),
            ("gpt2", "scale_attn_weights", False),
            ("gpt2", "scale_attn_by_inverse_layer_idx", True),
            ("gpt2", "add_cross_attention", True),
            ("gpt2", "pruned_heads", {"0": [1]}),
            ("gpt2", "n_head", 3, "3 heads"),
            ("gpt2", "n_layer", 10**9, "layers"),
            ("gpt2", "n_embd", "16"),
            ("gpt2", "n_embd", None),
            ("llama", "rope_scaling", {"rope_type": "llama3", "factor": 8}, "low_freq_factor"),
            ("llama", "rope_scaling", {"type": "linear", "factor": 2}, "linear"),
            ("llama", "rope_parameters", {"rope_type": "yarn"}, "yarn"),
            ("llama", "quantization_config", {"bits": 4}),
            ("llama", "auto_map", {"AutoModel": "own.Model"}),
            ("llama", "is_causal", False),
            ("llama", "num_key_value_heads", 3, "3 key-value heads"),
            ("lstm", "weft_format", 2),
        ):
            with self.subTest(key):
                folder = self.copy(preset, **{key: value})
                self.assert_fails(self.generate(folder.name, ""), "config.json", *named or [key])

    def test_a_damaged_folder_is_named(self) -> None:
        for name in ("model.safetensors", "config.json", "weft-tokenizer.json"):
            damaged = self.copy("fnn") / name
            damaged.write_bytes(damaged.read_bytes()[:-40])
            self.assert_fails(self.generate(damaged.parent.name, ""), damaged)
            damaged.unlink()
            self.assert_fails(self.generate(damaged.parent.name, ""), name)
        tokens = self.copy("fnn") / "weft-tokenizer.json"
        tokens.write_bytes(tokens.read_bytes().replace(b'"w"', b'"W"'))
        self.assert_fails(self.generate(tokens.parent.name, ""), "not the one")
        integers = self.copy("fnn") / "model.safetensors"
        write_tensors(integers, read_tensors(integers), "I8")
        self.assert_fails(self.generate(integers.parent.name, ""), "int8")

    def test_never_overwrites_unasked(self) -> None:
        name = self.copy("char").name
        self.assert_fails(self.train(name), "already holds", "--overwrite")
        self.assert_fails(
            self.train(name, "--overwrite", "--init", self.folder / name), "only read"
        )
        self.assertTrue(self.weights(name) == self.weights("char"))
        self.train(name, *SMALL, "--overwrite", "--preset", "lstm", "--steps", 1)
        self.assertEqual(self.scores(name, "we go")[0]["tokens"], 3)

    def test_bad_input_gets_one_clear_error(self) -> None:
        empty = self.write("empty.txt", "")
        broken = self.write("broken.jsonl", '{"text": "a"}\n{"text": "b\n')
        self.assert_fails(self.train("never", text=empty.name), empty, "no text")
        self.assert_fails(self.train("never", "--valid", empty), empty, "no text")
        self.assert_fails(self.train("never", text=broken.name), broken, "line 2")
        self.assert_fails(self.train("never", text="absent.txt"), "absent.txt")
        self.assert_fails(self.train("never", "--preset", "huge"), "huge")
        self.assert_fails(self.train("never", "--preset", "lstm", "--heads", 2), "--heads")
        self.assert_fails(self.train("never", "--heads", 5), "128", "5 heads")
        self.assert_fails(self.train("never", "--steps", 0), "steps")
        self.assert_fails(self.train("never", "--device", "cuda:99"), "cuda:99")
        self.assertFalse((self.folder / "never").exists())
        score = partial(lm, "score", "--model", self.folder / "char")
        self.assert_fails(score(), "standard input", "no text")
        self.assert_fails(score(stdin=broken.read_bytes()), "standard input, line 2")
        self.assert_fails(score(stdin=b"we\ncaf\xe9\n"), "line 2", "--encoding")
        self.assert_fails(score("--window", 33, stdin=b"we"), "33", "32")
        self.assert_fails(score("--window", 4, "--stride", 5, stdin=b"we"), "stride")
        self.assert_fails(self.generate("char", "", "--top-p", 0), "top-p")
        self.assert_fails(self.generate("char", "caf\udce9"), "UTF-8")
        self.assert_fails(lm("generate", "--model", "some/model"), "some/model", "downloaded")
        self.assert_fails(lm("scor"), "train, average, generate or score")

    def test_help_and_version(self) -> None:
        for command in ([], ["train"], ["generate"], ["score"]):
            self.assertIn(b"--threads", lm(*command, "--help").stdout)
            self.assertRegex(lm(*command, "--version").stdout, rb"^Weft \d")
        self.assertIn(b"--history", lm("train", "--preset", "fnn", "--help").stdout)


if __name__ == "__main__":
    unittest.main()
