"""weft-nmt against transformers and CTranslate2, on Marian models that transformers initialises."""

import io
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import sentencepiece
    import torch
    import transformers
    from safetensors.torch import load_file, save_file
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer
except ImportError as error:
    print(f"Skipped: {error}")
    sys.exit(77)

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
torch.set_num_threads(1)
torch.set_grad_enabled(False)

NMT = Path(os.environ["WEFT_BIN"]) / "weft-nmt"
ENGLISH = ["a", "the", "dog", "cat", "fish", "runs", "sleeps", "quickly", "big", "house", "."]
GERMAN = ["ein", "der", "Hund", "Katze", "Fisch", "läuft", "schläft", "zügig", "groß", "Haus", "."]
CHANCE = random.Random(1)
DRAWS = [CHANCE.choices(range(len(ENGLISH)), k=CHANCE.randint(1, 5)) for _ in range(300)]
SOURCES, TARGETS = ([" ".join(side[i] for i in d) for d in DRAWS] for side in (ENGLISH, GERMAN))
# Tags, normalisation, characters that neither side has, and those of the other side.
ODD_PAIRS = [
    (">>deu<< the dog", "der Hund"),
    (">>deu<<cat >>deu<<", ">>deu<< Katze"),
    (">>xyz<< a cat", "ein  Ｈｕｎｄ"),
    (">> a dog", "la\u0308uft ."),
    ("the ﬁsh  sleeps\u00a0.", "☃☃ Fisch 犬"),
    ("☃ dog☃☃ 犬", "quickly"),
    ("a ß dog ä", "Haus\u200b."),
]
PAIRS = [*zip(SOURCES[:8], TARGETS[:8], strict=True), *ODD_PAIRS]
# What published config.json files have besides today's keys.
OLD_KEYS = {
    "add_bias_logits": False,
    "add_final_layer_norm": False,
    "normalize_before": False,
    "normalize_embedding": False,
    "static_position_embeddings": True,
    "num_hidden_layers": 2,
    "max_length": 512,
    "num_beams": 4,
}


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def length_limit(source_pieces):
    return 2 * source_pieces + 16


def attempt(*args, lines=()):
    command = [NMT, *map(str, args)]
    return subprocess.run(command, input=text_of(lines), capture_output=True, encoding="utf-8")


def nmt(*args, lines=()):
    done = attempt(*args, lines=lines)
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    return done.stdout.split("\n")[:-1]


def learn_pieces(lines, path):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=40,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(i) for i in range(3, len(processor))]


def make_marian(folder, shuffled=False, **settings):
    """With OPUS-MT's order of ids, unless they are shuffled."""
    folder.mkdir()
    source, target, table = (folder / n for n in ("source.spm", "target.spm", "vocab.json"))
    learned = learn_pieces(SOURCES, source) + learn_pieces(TARGETS, target)
    pieces = ["</s>", "<unk>", ">>deu<<", *dict.fromkeys(learned), "<pad>"]
    pieces.remove("y")  # published tables lack some of the pieces too
    if shuffled:
        random.Random(2).shuffle(pieces)
    table.write_text(json.dumps({piece: i for i, piece in enumerate(pieces)}))
    MarianTokenizer(str(source), str(target), str(table)).save_pretrained(folder)

    pad, end = pieces.index("<pad>"), pieces.index("</s>")
    sizes = {
        f"{stack}_{name}": size
        for stack in ("encoder", "decoder")
        for name, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
    }
    config = MarianConfig(
        vocab_size=len(pieces),
        d_model=32,
        max_position_embeddings=512,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=end,
        forced_eos_token_id=end,
        init_std=0.3,
        **sizes | settings,
    )
    torch.manual_seed(1)
    model = MarianMTModel(config)
    for name, values in model.state_dict().items():
        if name.endswith("bias") or "layer_norm" in name:
            values.add_(torch.randn_like(values), alpha=0.2)
    model.save_pretrained(folder)
    return folder


class Peer:
    def __init__(self, folder):
        self.tokenizer = MarianTokenizer.from_pretrained(folder)
        self.model, self.loading = MarianMTModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True
        )

    def logits(self, source, target):
        batch = self.tokenizer(source, text_target=target, return_tensors="pt")
        return self.model(**batch).logits[0], batch["labels"][0]

    def score(self, source, target):
        logits, gold = self.logits(source, target)
        return logits.log_softmax(-1).gather(1, gold[:, None]).sum().item(), len(gold)

    def greedy(self, source):
        """With Weft's rules: its length limit, no <unk>, and no empty translation."""
        batch = self.tokenizer(source, return_tensors="pt")
        banned = [[self.tokenizer.pad_token_id], [self.tokenizer.unk_token_id]]
        ids = self.model.generate(
            **batch,
            num_beams=1,
            min_new_tokens=1,
            max_new_tokens=length_limit(batch["input_ids"].shape[1] - 1),
            forced_eos_token_id=None,
            bad_words_ids=self.model.generation_config.bad_words_ids or banned,
        )
        return self.tokenizer.decode(ids[0], skip_special_tokens=True)


class Marian(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.opus = make_marian(
            cls.folder / "opus", activation_function="swish", scale_embedding=True
        )
        config = cls.opus / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | OLD_KEYS))

    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(dir=self.folder))

    def files(self, pairs):
        paths = self.scratch / "text.src", self.scratch / "text.tgt"
        for path, side in zip(paths, zip(*pairs, strict=True), strict=True):
            path.write_text(text_of(side), "utf-8")
        return "--src", paths[0], "--tgt", paths[1]

    def assert_agree(self, ours, theirs=None, pairs=PAIRS):
        peer = Peer(theirs or ours)
        self.assertFalse(any(peer.loading.values()), peer.loading)
        rows = nmt("score", "--model", ours, *self.files(pairs))
        texts = nmt("translate", "--model", ours, "--beam=1", lines=[s for s, _ in pairs])
        for (source, target), row, text in zip(pairs, rows, texts, strict=True):
            with self.subTest(source=source):
                expected, length = peer.score(source, target)
                self.assertEqual(int(row.split("\t")[2]), length)
                self.assertAlmostEqual(float(row.split("\t")[1]), expected, delta=2e-3)
                self.assertEqual(text, peer.greedy(source))
        self.assertGreater(len(set(texts)), 3)

    def export(self, model):
        output = self.scratch / "exported"
        nmt("export", "--model", model, "--output", output, "--format=marian")
        return output

    def train(self, *flags):
        pairs = zip(SOURCES, TARGETS, strict=True)
        recipe = ["--batch-tokens=256", "--warmup=30", "--dropout=0", "--epochs=50"]
        nmt("train", *self.files(pairs), "--model", self.scratch / "trained", *recipe, *flags)
        return self.scratch / "trained"

    def with_weights(self, weights):
        copy = shutil.copytree(self.opus, self.scratch / "it's a copy", dirs_exist_ok=True)
        save_file(weights, copy / "model.safetensors", {"format": "pt"})
        return copy

    def every_tensor(self):
        """With the copies of the embedding and the tables of positions."""
        return {k: v.clone() for k, v in Peer(self.opus).model.state_dict().items()}

    def test_a_model_like_opus_mt(self):
        self.assert_agree(self.opus)

    def test_ids_in_any_order_and_the_other_settings(self):
        self.assert_agree(make_marian(self.scratch / "odd", shuffled=True, decoder_layers=1))

    def test_half_precision_with_every_copy(self):
        weights = self.every_tensor()
        halves = {k: v if "positions" in k else v.half() for k, v in weights.items()}
        self.assertLessEqual({"lm_head.weight", "model.encoder.embed_positions.weight"}, {*halves})
        self.assert_agree(self.with_weights(halves))

    def test_one_copy_of_the_embedding_under_another_name_and_no_bias(self):
        weights = load_file(self.opus / "model.safetensors")
        weights["final_logits_bias"].zero_()
        expected = nmt("score", "--model", self.with_weights(weights), *self.files(PAIRS))
        del weights["final_logits_bias"]
        weights["lm_head.weight"] = weights.pop("model.shared.weight")
        found = nmt("score", "--model", self.with_weights(weights), *self.files(PAIRS))
        self.assertEqual(found, expected)

    def test_copies_that_differ_are_refused(self):
        for name in ("lm_head.weight", "model.decoder.embed_positions.weight"):
            weights = self.every_tensor()
            weights[name][-2, -1] += 0.5
            done = attempt("translate", "--model", self.with_weights(weights))
            self.assertEqual(done.returncode, 1)
            self.assertIn(f"model.safetensors: {name}", done.stderr)

    def test_the_advice_for_pickled_weights_works(self):
        folder = self.with_weights({})
        (folder / "model.safetensors").unlink()
        torch.save(self.every_tensor(), folder / "pytorch_model.bin")
        advice = attempt("translate", "--model", folder).stderr.partition("Convert them with: ")[2]
        subprocess.run([sys.executable, *shlex.split(advice)[1:]], check=True, capture_output=True)
        scores = [nmt("score", "--model", f, *self.files(PAIRS)) for f in (folder, self.opus)]
        self.assertEqual(*scores)

    def test_an_export_has_the_same_ids_and_logits(self):
        before, after = Peer(self.opus), Peer(self.export(self.opus))
        for pair in PAIRS:
            torch.testing.assert_close(after.logits(*pair), before.logits(*pair), atol=0, rtol=0)

    def assert_translates(self, model, exported):
        """The model has learned its task, and CTranslate2 runs its export."""
        texts = nmt("translate", "--model", model, "--beam=1", lines=SOURCES[:30])
        self.assertGreater(sum(map(str.__eq__, texts, TARGETS)), 20)
        try:
            import ctranslate2
        except ImportError as error:
            self.skipTest(str(error))
        converted = str(self.scratch / "converted")
        ctranslate2.converters.TransformersConverter(str(exported)).convert(converted)
        tokenizer = MarianTokenizer.from_pretrained(exported)
        translator = ctranslate2.Translator(converted)
        for source, text in zip(SOURCES[:30], texts, strict=True):
            pieces = tokenizer.tokenize(source)
            [result] = translator.translate_batch(
                [[*pieces, "</s>"]], beam_size=1, max_decoding_length=length_limit(len(pieces))
            )
            self.assertEqual(tokenizer.convert_tokens_to_string(result.hypotheses[0]), text)

    def test_a_fine_tuned_model_goes_back(self):
        tuned = self.train("--init", self.opus, "--lr=0.01")
        exported = self.export(tuned)
        self.assert_agree(tuned, exported)
        self.assert_translates(tuned, exported)

    def test_a_model_that_weft_trained(self):
        shape = ["--width=32", "--feed-forward=48", "--encoder-layers=1", "--decoder-layers=1"]
        trained = self.train("--norm=post", "--lr=0.01", *shape)
        exported = self.export(trained)
        self.assert_agree(trained, exported, [pair for pair in PAIRS if "<<" not in pair[0]])
        tokenizer = MarianTokenizer.from_pretrained(exported)
        for text in ("ein  Ｈｕｎｄ", "☃ ﬁsh\t犬 , it 's"):
            self.assertEqual(tokenizer.decode(tokenizer.encode(text)[:-1]), text)
        self.assert_translates(trained, exported)


if __name__ == "__main__":
    unittest.main()
