"""Trains both programs on corpora as people have them."""

import csv
import gzip
import io
import json
import resource
import shutil
import signal
import struct
import tempfile
import unittest
from pathlib import Path

from running import ProgramTest, run

PAIRS = [("one, two", "eins, zwei"), ('say "five"', 'sag "fünf"'), ("nine", "neun")] * 3
SOURCE, TARGET = ("".join(pair[side] + "\n" for pair in PAIRS).encode() for side in (0, 1))
TABLE = "".join(f"{source}\t{target}\n" for source, target in PAIRS).encode()


def spreadsheet(rows, **options):
    text = io.StringIO()
    csv.writer(text, dialect="excel-tab", **options).writerows(rows)
    return text.getvalue()


def subword_model(special=("<unk>", "<s>", "</s>"), byte_fallback=True):
    """A unigram model that drops spaces as spm_train's do, in protobuf's wire format."""

    def field(number, payload):
        return bytes([number << 3 | 2, len(payload)]) + payload

    def piece(text, kind):
        return field(
            1, field(1, text.encode()) + b"\x15" + struct.pack("<f", -1) + bytes([24, kind])
        )

    pieces = [piece(text, 2 if text == "<unk>" else 3) for text in special]
    pieces += [piece(f"<0x{byte:02X}>", 6) for byte in range(256) if byte_fallback]
    pieces += [piece(text, 1) for text in ("▁", "▁nine", "▁neun", "e", "n")]
    return b"".join(pieces) + field(2, b"\x98\x02" + bytes([byte_fallback]))


class CorpusTest(ProgramTest):
    command: tuple[object, ...] = ()

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.model = self.folder / "model"

    def file(self, name, contents):
        (self.folder / name).write_bytes(contents)
        return self.folder / name

    def start(self, *flags, **kwargs):
        return run(*self.command, "--model", self.model, "--steps", 2, *flags, **kwargs)

    def train(self, *flags, **kwargs):
        """The log. Of a run before, only the cache is left."""
        for old in self.model.glob("*"):
            if old.name != "cache":
                shutil.rmtree(old) if old.is_dir() else old.unlink()
        done = self.start(*flags, **kwargs)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr.decode()

    def weights(self, *flags):
        self.train(*flags)
        return (self.model / "model.safetensors").read_bytes()

    def assert_refused(self, flags, *parts, **kwargs):
        self.assert_fails(self.start(*flags, **kwargs), *parts)
        self.assertFalse(self.model.exists())


class Translator(CorpusTest):
    command = ("weft-nmt", "train")

    def sides(self, source=SOURCE, target=TARGET, prefix=""):
        paths = self.file(prefix + "en", source), self.file(prefix + "de", target)
        return [f"--{prefix}src", paths[0], f"--{prefix}tgt", paths[1]]

    def test_every_form_of_a_corpus_trains_the_same_weights(self):
        clean = self.weights(*self.sides())
        members = gzip.compress(TARGET[:20]) + gzip.compress(TARGET[20:])
        for sides in ((gzip.compress(SOURCE), members), (b"\xef\xbb\xbf" + SOURCE, TARGET[:-1])):
            shutil.rmtree(self.model)
            self.assertTrue(self.weights(*self.sides(*sides)) == clean)
        numbered = [("id", "de", "en"), *((7, target, source) for source, target in PAIRS)]
        for table, *flags in (
            (gzip.compress(TABLE),),
            (spreadsheet(PAIRS).encode("utf-16"), "--encoding", "UTF-16"),
            (spreadsheet(PAIRS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),),
            (
                spreadsheet(numbered).encode("cp1252"),
                "--encoding=cp1252",
                "--columns=3,2",
                "--header",
            ),
        ):
            shutil.rmtree(self.model)
            self.assertTrue(self.weights("--tsv", self.file("tsv", table), *flags) == clean, table)

    def test_only_a_line_feed_ends_a_line(self):
        for source in ("a\rb\nc\n", "a\u2028b\nc\x85d\n"):
            log = self.train(*self.sides(source.encode(), b"x\ny\n"))
            self.assertIn("de: 2 pairs\n", log)
            self.assertIn("supports only", log)

    def test_the_summary_is_the_same_from_the_cache(self):
        long = b"a " * 300 + b"\tx\n"
        table = self.file("tsv", b"a b\tx\n\ty\n" + long + b"b\nc\td\te\n" + long + b"b\ty\n")
        for is_first in (True, False):
            log = self.train("--tsv", table)
            self.assertEqual("tokenising" in log, is_first)
            self.assertIn(
                "tsv: 2 pairs; skipped 2 with a blank or missing side (first on line 2), "
                "1 with too many columns (first on line 5), "
                "2 with more than 256 subwords on a side (first on line 3)\n",
                log,
            )

    def test_a_likely_header_is_pointed_out(self):
        table = self.file("tsv", b"en\tde\n" + TABLE)
        self.assertRegex(self.train("--tsv", table), "tsv: 10 pairs; .* pass --header")
        self.assertIn(
            "9 pairs below the header on line 1\n", self.train("--tsv", table, "--header")
        )

    def test_bad_files_are_refused_before_the_folder_is_made(self):
        uneven = b"a\nb\nc\n", b"x\ny\n"
        self.assert_refused(self.sides(*uneven), "/en has 3 lines", "/de has 2")
        valid = self.sides(*uneven, "valid-")
        self.assert_refused(self.sides() + valid, "valid-en has 3 lines", "valid-de has 2")
        self.assert_refused(self.sides(b"a\n\xe9\n", b"x\ny\n"), "/en, line 2", "E9", "--encoding")
        self.assert_refused(self.sides(gzip.compress(SOURCE)[:-3]), "/en", "cut short")
        self.assert_refused(["--tsv", "/dev/stdin"], "/dev/stdin is a pipe", stdin=TABLE)
        self.assert_refused([], "--src", "--tsv")
        self.assert_refused(self.sides()[:2], "--tgt")
        self.assert_refused([*self.sides(), "--weights", "1,2"], "one for each corpus")
        self.assert_refused([*self.sides(), "--weights", "0"], "weight")
        self.assert_refused([*self.sides(), "--reserve", "<s>"], "cannot reserve")

    def test_validation_text_may_come_through_a_pipe(self):
        valid = ["--valid-src", "/dev/stdin", "--valid-tgt", self.folder / "de"]
        self.assertIn("BLEU", self.train(*self.sides(), *valid, stdin=gzip.compress(SOURCE)))

    def test_a_full_disk_leaves_no_cache(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

        done = self.start("--tsv", self.file("tsv", TABLE * 1000), preexec_fn=limit_files)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr.decode(), r"cannot write .*corpus-1\.tokens")
        self.assertEqual(list((self.model / "cache").iterdir()), [])

    def test_the_saved_config_repeats_the_run(self):
        table = self.file("a, b.tsv", b"de\ten\nx\t[BT] a\ny\t<2de> b\n")
        tables = ["--tsv", table, "--valid-tsv", table, "--columns", "2,1", "--header"]
        rest = ["--weights", "1,2,0.5", "--reserve", "[BT]", "--reserve", "<2de>,<2fr>"]
        first = self.weights(*tables, *self.sides(), *self.sides(), *rest)
        self.assertIn(b"[BT]", (self.model / "vocabulary.spm").read_bytes())
        config = self.file("config.toml", (self.model / "config.toml").read_bytes())
        self.assertTrue(self.weights("--config", config) == first)
        self.assertFalse(self.weights("--config", config, "--weights", "1,1,1") == first)

    def test_a_given_vocabulary_is_used_or_refused_by_name(self):
        flags = [*self.sides(), "--vocab", self.folder / "given"]
        for contents, part in (
            (subword_model(("<pad>", "</s>", "<unk>")), "ids 2, -1, 1"),
            (subword_model(byte_fallback=False), "--byte_fallback"),
            (SOURCE, "not a SentencePiece model"),
        ):
            self.assert_refused(flags, self.file("given", contents), part)
        self.file("given", subword_model())
        self.assertNotIn("learning", self.train(*flags))
        self.assertEqual((self.model / "vocabulary.spm").read_bytes(), subword_model())
        done = run(
            "weft-nmt",
            "translate",
            "--model",
            self.model,
            stdin=gzip.compress("nine\né\n".encode()),
        )
        self.assertEqual((done.returncode, done.stdout.count(b"\n")), (0, 2))


class LanguageModel(CorpusTest):
    command = ("weft-lm", "train", "--width", 16, "--layers", 1, "--context", 8)

    def test_gzip_and_the_cache_change_nothing(self):
        lines = "".join(
            json.dumps({"prompt": a, "completion": b}) + "\n" for a, b in PAIRS
        ).encode()
        for text in (TARGET, lines):
            clean = self.weights("--text", self.file("text", text))
            packed = self.file("text.gz", gzip.compress(text))
            self.assertNotIn("tokenising", self.train("--text", packed))
            self.assertTrue((self.model / "model.safetensors").read_bytes() == clean)
            self.file("model/cache/corpus.tokens", bytes(100))
            self.assertTrue(self.weights("--text", packed) == clean)

    def test_a_pipe_is_refused(self):
        self.assert_refused(["--text", "/dev/stdin"], "is a pipe", stdin=TARGET)

    def test_score_reads_gzip_and_refuses_a_json_list(self):
        self.train("--text", self.file("text", TARGET))
        score = ["weft-lm", "score", "--model", self.model]
        plain = run(*score, stdin=TARGET).stdout
        self.assertEqual(json.loads(plain)["bytes"], len(TARGET))
        self.assertEqual(run(*score, stdin=gzip.compress(TARGET)).stdout, plain)
        for indent in (None, 2):
            listed = json.dumps([{"text": "eins"}], indent=indent).encode()
            self.assert_fails(run(*score, stdin=listed), "standard input, line 1", "JSON lines")


if __name__ == "__main__":
    unittest.main()
