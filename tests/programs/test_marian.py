"""Marian folders, as a user meets them. tests/parity/ compares them with transformers."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path

from running import TranslatorTest, nmt

SHAPE = ["--width=32", "--feed-forward=48", "--heads=2", "--encoder-layers=1", "--decoder-layers=2"]
LINES = b"one two\n\nnine five three\ntwo \xe2\x98\x83  one\n"
FILES = ["config.json", "model.safetensors", "source.spm", "target.spm", "vocab.json"]


def edit_json(path, change):
    contents = json.loads(path.read_text("utf-8"))
    change(contents)
    path.write_text(json.dumps(contents), "utf-8")


class Marian(TranslatorTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.own, cls.marian = cls.folder / "own", cls.folder / "marian"
        recipe = ["--epochs=40", "--batch-tokens=128", "--warmup=40", "--dropout=0"]
        cls.train(cls.own, *SHAPE, "--norm=post", "--activation=silu", *recipe).check_returncode()
        cls.export(cls.own, cls.marian).check_returncode()

    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(dir=self.folder))

    @staticmethod
    def export(model, output, *more):
        return nmt("export", "--model", model, "--output", output, "--format=marian", *more)

    def output(self, *args, **kwargs):
        done = nmt(*args, **kwargs)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stdout.decode()

    def translate(self, model, *more, lines=LINES):
        return self.output("translate", "--model", model, *more, stdin=lines)

    def scores(self, model):
        rows = self.output("score", "--model", model, "--src", self.source, "--tgt", self.source)
        return [float(row.split("\t")[1]) for row in rows.splitlines()]

    def copy(self):
        shutil.rmtree(self.scratch / "copy", ignore_errors=True)
        return shutil.copytree(self.marian, self.scratch / "copy")

    def assert_refused(self, model, *parts):
        self.assert_fails(nmt("translate", "--model", model, stdin=LINES), *parts)

    def test_an_export_translates_and_scores_as_its_model_does(self):
        text = self.translate(self.marian)
        self.assertEqual(text.splitlines()[:2], ["eins zwei", ""])
        self.assertEqual(text, self.translate(self.own))
        for ours, theirs in zip(self.scores(self.own), self.scores(self.marian), strict=True):
            self.assertAlmostEqual(ours, theirs, delta=1e-3)
        self.assertEqual(
            self.translate(self.marian, "--precision=int8", lines=b"one two\n"), "eins zwei\n"
        )

    def test_a_second_export_is_the_same_as_the_first(self):
        self.export(self.marian, self.scratch / "again").check_returncode()
        for file in self.marian.iterdir():
            self.assertEqual(file.read_bytes(), (self.scratch / "again" / file.name).read_bytes())

    def test_samples_hold_no_line_break(self):
        text = self.translate(self.marian, "--sample", "--temperature=50", lines=b"one\n" * 200)
        self.assertEqual((text.count("\n"), text.count("\r"), text.count("\0")), (200, 0, 0))

    def test_attention_labels_an_unknown_tag(self):
        svg = self.output("attention", "--model", self.marian, "--source", ">>deu<< one two")
        self.assertIn("&lt;unk&gt;", svg)

    def test_fine_tuning_resumes_and_gives_a_whole_folder(self):
        start, tuned, whole = self.copy(), self.scratch / "tuned", self.scratch / "whole"
        edit_json(start / "config.json", lambda c: c.update(max_position_embeddings=4))
        flags = ["--init", start, "--lr=1e-4", "--warmup=2", "--save-every=2"]
        done = self.train(whole, *flags, "--steps=6")
        self.assertIn(b"more than 3 subwords", done.stderr)
        self.train(tuned, *flags, "--steps=4").check_returncode()
        self.output("train", "--config", tuned / "config.toml", "--model", tuned, "--steps=6")
        last = [max((each / "checkpoints").glob("*.safetensors")).name for each in (whole, tuned)]
        self.assertEqual(*last)
        weights = [(each / "model.safetensors").read_bytes() for each in (whole, tuned)]
        self.assertEqual(*weights)

        self.assertEqual(self.translate(tuned, "--model", start, lines=b"two\n"), "zwei\n")
        shutil.rmtree(start)
        for name, command in {
            "mean": ["average"],
            "small": ["export", "--precision=int8"],
            "hub": ["export", "--format=marian"],
        }.items():
            self.output(*command, "--model", tuned, "--output", self.scratch / name)
            self.assertEqual(self.translate(self.scratch / name, lines=b"two\n"), "zwei\n")
        self.export(self.scratch / "small", self.scratch / "large").check_returncode()
        self.assertEqual(self.translate(self.scratch / "large", lines=b"two\n"), "zwei\n")

        packed = tuned / "vocabulary.spm"
        packed.write_bytes(packed.read_bytes()[:-1])
        self.assert_refused(tuned, packed, "cut short")

    def test_what_marian_cannot_express_is_not_written(self):
        output = self.scratch / "output"
        for flags, reason in [
            (["--norm=pre"], "--norm post"),
            (["--norm=post", "--relative-positions=2"], "relative positions"),
            (["--norm=post", "--reserve=<pad>"], "<pad>"),
            (["--norm=post", "--reserve=>>de<<"], ">>de<<"),
        ]:
            model = self.scratch / "model"
            self.train(model, *SHAPE, *flags, "--steps=1", "--overwrite").check_returncode()
            self.assert_fails(self.export(model, output), "cannot be written as Marian", reason)
        self.assert_fails(self.export(self.own, output, "--precision=int8"), "int8")
        self.assertFalse(output.exists())
        self.assert_fails(self.export(self.own, self.marian), self.marian, "not empty")

    def test_what_weft_cannot_express_is_refused_by_its_key(self):
        for key, value in [
            ("model_type", "bart"),
            ("share_encoder_decoder_embeddings", False),
            ("tie_word_embeddings", False),
            ("normalize_before", True),
            ("normalize_embedding", True),
            ("add_final_layer_norm", True),
            ("static_position_embeddings", False),
            ("decoder_attention_heads", 4),
            ("decoder_ffn_dim", 64),
            ("activation_function", "mish"),
            ("activation_function", 3),
            ("decoder_start_token_id", 0),
            ("eos_token_id", "0"),
            ("vocab_size", 1000),
            ("d_model", "32"),
            ("d_model", None),
            ("encoder_layers", -1),
            ("scale_embedding", []),
        ]:
            with self.subTest(key=key, value=value):
                path = self.copy() / "config.json"
                edit_json(path, lambda config, change={key: value}: config.update(change))
                self.assert_refused(path.parent, path, key)
        path = self.copy() / "tokenizer_config.json"
        edit_json(path, lambda config: config.update(separate_vocabs=True))
        self.assert_refused(path.parent, path, "separate_vocabs")

    def test_weights_must_fit_the_config(self):
        for change, reason in [
            ({"d_model": 64}, "model.shared.weight"),
            ({"decoder_layers": 3}, "is missing"),
            ({"decoder_layers": 1}, "is unused"),
        ]:
            model = self.copy()
            edit_json(model / "config.json", lambda config, change=change: config.update(change))
            self.assert_refused(model, model / "model.safetensors", reason)

    def test_a_missing_or_damaged_file_is_named(self):
        for name in FILES:
            whole = (self.marian / name).read_bytes()
            for contents in (None, b"", b"[]", whole[: len(whole) // 2], whole[:-3]):
                with self.subTest(name=name, size=contents and len(contents)):
                    path = self.copy() / name
                    path.unlink() if contents is None else path.write_bytes(contents)
                    self.assert_refused(path.parent, path.parent, name)

    def test_subwords_that_are_cut_between_two_pieces_are_refused(self):
        path = self.copy() / "source.spm"
        whole, end = path.read_bytes(), 0
        while whole[end] == 0x0A:  # a piece: this tag, a length of one byte, and the contents
            end += 2 + whole[end + 1]
        path.write_bytes(whole[:end])
        self.assert_refused(path.parent, path, "cut short")

    def test_the_ids_of_vocab_json_are_checked(self):
        for change, reason in [
            (lambda table: table.update({"e": table["n"]}), "both have the id"),
            (lambda table: table.pop("e"), "must have the ids from 0"),
            (lambda table: table.update({"e": -1}), "is -1"),
            (lambda table: table.update({"e": "7"}), 'is "7"'),
            (lambda table: table.pop("<pad>"), "has no <pad>"),
        ]:
            path = self.copy() / "vocab.json"
            edit_json(path, change)
            self.assert_refused(path.parent, path, reason)

    def test_the_layout_of_vocab_json_does_not_matter(self):
        path = self.copy() / "vocab.json"
        path.write_text(json.dumps(json.loads(path.read_bytes())), "utf-8-sig")
        both = self.translate(path.parent, "--model", self.marian)
        self.assertEqual(both, self.translate(self.marian))

    def test_pickled_weights_get_a_way_to_convert_them(self):
        model = self.copy()
        (model / "model.safetensors").rename(model / "pytorch_model.bin")
        self.assert_refused(model, model, "pickled", "MarianMTModel", "save_pretrained")


if __name__ == "__main__":
    unittest.main()
