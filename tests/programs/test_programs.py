"""Runs the programs as a user would. WEFT_BIN names their folder."""

import json
import os
import pty
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from running import BIN, TranslatorTest, nmt

ROOT = Path(__file__).parents[2]


class Nmt(TranslatorTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.model = cls.folder / "trained"
        valid = ["--valid-src", cls.source, "--valid-tgt", cls.target, "--valid-every", 1000]
        recipe = ["--batch-tokens", 256, "--lr", 1e-3, "--warmup", 20, "--dropout", 0]
        cls.trained = cls.train("trained", "--epochs", 25, *valid, *recipe)

    def test_learns_and_reports(self):
        log = self.trained.stderr.decode()
        self.assertEqual((self.trained.returncode, self.trained.stdout), (0, b""), log)
        self.assertEqual(len(re.findall(r"valid loss .* BLEU .* tokens/s", log)), 25)
        self.assertIn("supports only", log)
        self.assertNotIn("\r", log)
        output = nmt("translate", "--model", self.model, stdin=self.source.read_bytes()).stdout
        score = nmt("bleu", self.target, stdin=output).stdout.split()[2]
        self.assertGreater(float(score), 80)

    @unittest.skipUnless((BIN / "weft-reverse").exists(), "examples are not installed")
    def test_the_lstm_example_learns_the_same_text(self):
        command = [BIN / "weft-lstm-translator", self.source, self.target, "100"]
        done = subprocess.run(
            command, input=self.source.read_bytes(), capture_output=True, check=True
        )
        self.assertGreater(float(nmt("bleu", self.target, stdin=done.stdout).stdout.split()[2]), 80)

    def test_one_line_out_for_each_line_in(self):
        text = "\ufeff two  \r\n\n  \n" + "one " * 300 + "\nfive"
        done = nmt("translate", "--model", self.model, "--beam", 1, stdin=text.encode())
        lines = done.stdout.decode().split("\n")
        self.assertEqual(lines[:3] + lines[4:], ["zwei", "", "", "fünf", ""])
        self.assertTrue(lines[3])
        self.assertIn(b"line 4 is long", done.stderr)

    def test_bad_text_keeps_earlier_output(self):
        done = nmt("translate", "--model", self.model, stdin=b"two\ncaf\xe9\n")
        self.assert_fails(done, "standard input, line 2", "--encoding")
        self.assertEqual(done.stdout, b"zwei\n")

    def test_the_seed_and_the_saved_config_repeat_a_run(self):
        self.train("first", "--steps", 3, "--seed", 5)
        self.train("other", "--steps", 3, "--seed", 6)
        nmt(
            "train", "--config", self.folder / "first/config.toml", "--model", self.folder / "again"
        )
        self.assertTrue(self.weights("first") == self.weights("again"))
        self.assertTrue(self.weights("first") != self.weights("other"))

    def test_bf16_is_kept_in_the_config_and_saves_f32(self):
        self.train("wide", "--steps", 3)
        self.train("narrow", "--steps", 3, "--precision", "bf16", "--no-graphs")
        config = self.folder / "narrow/config.toml"
        self.assertIn("no-graphs=true", config.read_text())
        nmt("train", "--config", config, "--model", self.folder / "narrow again")
        self.assertTrue(self.weights("narrow") == self.weights("narrow again"))
        self.assertTrue(self.weights("narrow") != self.weights("wide"))
        self.assertEqual(len(self.weights("narrow")), len(self.weights("wide")))
        self.assert_fails(self.train("never", "--precision", "f16"), "--precision", "bf16")

    def test_never_overwrites_unasked(self):
        shutil.copytree(self.model, self.folder / "copy")
        self.assert_fails(self.train("copy"), "already holds", "--overwrite")
        self.assert_fails(
            self.train("copy", "--overwrite", "--init", self.folder / "copy"), "only read"
        )
        self.assertEqual(self.train("copy", "--overwrite", "--vocab-size", 5).returncode, 1)
        self.assertTrue(self.weights("copy") == self.weights("trained"))
        self.assertEqual(self.train("copy", "--overwrite", "--steps", 1).returncode, 0)
        self.assertTrue(self.weights("copy") != self.weights("trained"))

    def test_keeps_a_config_that_the_user_wrote(self):
        (self.folder / "mine").mkdir()
        (self.folder / "mine/config.toml").write_text("steps = 1  # mine\n")
        self.assert_fails(self.train("mine"), "config.toml", "--overwrite")

    def test_init_starts_from_the_given_weights(self):
        self.assert_fails(self.train("tuned", "--init", self.model, "--preset", "big"), "width 128")
        self.train("tuned", "--init", self.model, "--steps", 1, "--lr", 0)
        self.assertTrue(self.weights("tuned") == self.weights("trained"))

    def test_bad_input_gets_one_clear_error(self):
        short = self.folder / "short.de"
        short.write_text("eins\n")
        never = ["--model", self.folder / "never"]
        self.assert_fails(nmt("train", "--src", "absent.en", "--tgt", short, *never), "absent.en")
        self.assert_fails(
            nmt("train", "--src", self.source, "--tgt", short, *never), "200 lines", "has 1"
        )
        self.assert_fails(
            self.train("never", "--valid-src", self.source, "--valid-tgt", short), short
        )
        self.assert_fails(self.train("never", "--preset", "huge"), "huge")
        self.assert_fails(self.train("never", "--device", "cuda:99"), "cuda:99")
        self.assert_fails(self.train("never", "--epochs", "-1"), "--epochs")
        self.assert_fails(self.train("never", env=os.environ | {"WEFT_ISA": "mmx"}), "mmx")
        self.assertFalse((self.folder / "never").exists())
        self.assert_fails(nmt("translate", *never), "model.safetensors")
        self.assert_fails(nmt("bleu", short, stdin=b"a\nb\n"), "2 translations", "1 references")
        self.assert_fails(
            nmt("transl8"), "train, average, translate, score, export, attention or bleu"
        )

    def test_a_damaged_folder_is_named(self):
        for name in ("model.safetensors", "vocabulary.spm"):
            damaged = shutil.copytree(self.model, self.folder / f"damaged-{name}") / name
            damaged.write_bytes(damaged.read_bytes()[:-40])
            self.assert_fails(nmt("translate", "--model", damaged.parent), damaged)

    def test_a_terminal_gets_a_bar(self):
        screen, terminal = pty.openpty()
        command = [BIN / "weft-nmt", "train", "--src", self.source, "--tgt", self.target]
        command += ["--model", self.folder / "watched", "--epochs", "100000"]
        with subprocess.Popen(command, stderr=terminal) as process:
            os.close(terminal)
            shown = b""
            while b" left" not in shown:
                shown += os.read(screen, 4096)
            self.assert_fails(self.train("watched", "--overwrite"), "another run")
            process.kill()
        os.close(screen)
        self.assertRegex(shown.decode(), r"\r.*% +epoch \d+ +loss [\d.]+ +\d+ tokens/s .* left")

    def test_help_and_version(self):
        for command in ([], ["train"], ["translate"], ["bleu"]):
            self.assertIn(b"--threads", nmt(*command, "--help").stdout)
            self.assertRegex(nmt(*command, "--version").stdout, rb"^Weft \d")


class Examples(unittest.TestCase):
    def test_the_teaching_program_learns(self):
        self.assertIn(b"[[6, 2, 9, 5, 1, 4, 1, 3]]", subprocess.check_output(BIN / "weft-reverse"))

    def test_a_student_learns_more_from_top_k_than_from_labels(self):
        output = subprocess.check_output(BIN / "weft-distil", text=True)
        from_best, from_top = map(float, re.findall(r"divergence ([\d.]+)", output))
        self.assertLess(from_top, 0.8 * from_best)

    def test_the_readme_shows_it(self):
        self.assertIn((ROOT / "examples/reverse.cpp").read_text(), (ROOT / "README.md").read_text())

    def test_bench_prints_json(self):
        output = subprocess.check_output(
            [BIN / "weft-bench", "ce-cached", "chain", "--seconds", "0"]
        )
        lines = [json.loads(line) for line in output.splitlines()]
        self.assertEqual([line["name"] for line in lines], ["ce-cached", "chain"])
        self.assertLessEqual({"ms", "peak_mb"}, set(lines[0]))


class Layers(unittest.TestCase):
    def test_the_check_catches_an_include_of_a_later_layer(self):
        with tempfile.TemporaryDirectory() as root:
            for layer in ("core", "device", "autograd", "ops", "nn"):
                (Path(root) / layer).mkdir()
            for layer, status in (("core", 0), ("ops", 1)):
                (Path(root) / "device/a.h").write_text(f"#include <weft/{layer}/b.h>\n")
                command = [ROOT / "tests/check_layers.sh", root]
                self.assertEqual(subprocess.run(command, capture_output=True).returncode, status)


if __name__ == "__main__":
    unittest.main()
