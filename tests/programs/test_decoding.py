"""Runs weft-nmt's translate, score, export and bleu as a user would."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import termios
import threading
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from running import BIN, WORDS, Done, FolderTest, run, text_of, write_toy_corpus

PATIENCE = 60  # seconds to wait for an answer that should come at once
SANITIZED = b"__asan_init" in (BIN / "weft-nmt").read_bytes()


class Row(NamedTuple):
    line: int
    score: float
    text: str


def nmt(*args: object, **kwargs: Any) -> Done:
    return run("weft-nmt", *args, "--threads", 1, **kwargs)


def remove_tensor(file: Path, name: str) -> None:
    """Leaves a well-formed safetensors file."""
    content = file.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header, data = json.loads(content[8:start]), content[start:]
    first, end = header.pop(name)["data_offsets"]
    for key, entry in header.items():
        if key != "__metadata__" and entry["data_offsets"][0] >= end:
            entry["data_offsets"] = [place - (end - first) for place in entry["data_offsets"]]
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write_bytes(len(text).to_bytes(8, "little") + text + data[:first] + data[end:])


class Decoding(FolderTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        source, target = write_toy_corpus(cls.folder)
        cls.lines = source.read_text("utf-8").splitlines()[:30]
        cls.model = cls.train("model", source, target)
        cls.untrained = cls.train("untrained", source, target, steps=1)
        cls.english = cls.train("english", source, source, steps=1)
        cls.int8 = cls.folder / "int8"
        nmt("export", "--model", cls.model, "--output", cls.int8, "--precision", "int8")

    @classmethod
    def write(cls, name: str, lines: list[str]) -> Path:
        (cls.folder / name).write_bytes(text_of(lines))
        return cls.folder / name

    @classmethod
    def train(cls, name: str, source: Path, target: Path, steps: int = 300) -> Path:
        files = ["--src", source, "--tgt", target, "--model", cls.folder / name]
        shape = ["--width", 64, "--feed-forward", 128, "--encoder-layers", 1, "--decoder-layers", 1]
        recipe = ["--batch-tokens", 256, "--lr", 3e-3, "--warmup", 20, "--dropout", 0]
        done = nmt("train", *files, *shape, *recipe, "--steps", steps)
        assert done.returncode == 0, done.stderr.decode()
        return cls.folder / name

    def output(self, done: Done) -> list[str]:
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stdout.decode().split("\n")[:-1]

    def translate(
        self, lines: list[str], *flags: object, model: Path | None = None, **kwargs: Any
    ) -> list[str]:
        flags = ("--model", model or self.model, *flags)
        return self.output(nmt("translate", *flags, stdin=text_of(lines), **kwargs))

    def n_best(self, lines: list[str], *flags: object, **kwargs: Any) -> list[Row]:
        rows = (row.split("\t") for row in self.translate(lines, "--n-best", 4, *flags, **kwargs))
        return [Row(int(line), float(score), text) for line, score, text in rows]

    def run_score(self, sources: list[str], targets: list[str], *flags: object) -> Done:
        files = ["--src", self.write("sources", sources), "--tgt", self.write("targets", targets)]
        return nmt("score", "--model", self.model, *files, *flags)

    def score(self, sources: list[str], targets: list[str], *flags: object) -> list[list[float]]:
        rows = self.output(self.run_score(sources, targets, *flags))
        return [[float(field) for field in row.split("\t")] for row in rows]

    def assert_same_rows(self, rows: list[Row], expected: list[Row]) -> None:
        self.assertEqual([row.text for row in rows], [row.text for row in expected])
        for row, other in zip(rows, expected, strict=True):
            self.assertAlmostEqual(row.score, other.score, delta=1e-4)

    @contextmanager
    def translator(
        self, stdin: int = subprocess.PIPE, stdout: int = subprocess.PIPE
    ) -> Iterator[subprocess.Popen[bytes]]:
        command = [BIN / "weft-nmt", "translate", "--model", self.model, "--threads", "1"]
        with subprocess.Popen(command, stdin=stdin, stdout=stdout, bufsize=0) as process:
            try:
                yield process
            finally:
                process.kill()

    def answer(self, stream: IO[bytes], lines: int = 1) -> bytes:
        received = b""
        while received.count(b"\n") < lines:
            self.assertTrue(select.select([stream], [], [], PATIENCE)[0], "no answer came")
            more = stream.read(1 << 16)
            self.assertTrue(more, "the output ended")
            received += more
        return received

    def test_a_waiting_pipe_is_answered_line_by_line(self) -> None:
        with self.translator() as process:
            for sent, expected in (
                (b"two\n", "zwei\n"),
                (b"\n", "\n"),
                (b"five\nthr", "fünf\n"),
                (b"ee\none \xc2", "drei\n"),  # and half of a character
            ):
                process.stdin.write(sent)
                self.assertEqual(self.answer(process.stdout).decode(), expected)
            rest, _ = process.communicate(b"\xa0", PATIENCE)
            self.assertEqual((process.returncode, rest.count(b"\n")), (0, 1))

    def test_a_terminal_is_answered_line_by_line(self) -> None:
        user, terminal = pty.openpty()
        modes = termios.tcgetattr(terminal)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(terminal, termios.TCSANOW, modes)
        with (
            os.fdopen(user, "r+b", buffering=0) as screen,
            self.translator(terminal, terminal) as child,
        ):
            os.close(terminal)
            for word in ("two", "five"):
                screen.write(text_of([word]))
                self.assertEqual(self.answer(screen).decode(), WORDS[word] + "\r\n")
            screen.write(b"\x04")  # one Ctrl-D is enough
            self.assertEqual(child.wait(PATIENCE), 0)

    def test_odd_lines_keep_their_places_across_windows(self) -> None:
        lines = self.lines * 2
        blank = {0: "", 15: " \t", 16: "\u00a0\u3000", 59: ""}
        long = 31
        for place, line in (blank | {long: "one two " * 150}).items():
            lines[place] = line
        for batch_size in (1, 64):
            output = self.translate(lines, "--batch-size", batch_size)
            self.assertTrue(output[long])
            expected = self.translate(self.lines) * 2
            for place, line in (dict.fromkeys(blank, "") | {long: output[long]}).items():
                expected[place] = line
            self.assertEqual(output, expected)
        rows = self.n_best(lines, "--batch-size", 1)
        self.assertEqual(sorted({row.line for row in rows}), list(range(1, 61)))
        self.assertEqual([row for row in rows if row.line == 17], [Row(17, 0, "")])

    def test_padding_changes_nothing(self) -> None:
        short, long = "two one", "one two three five nine nine five three two one"
        self.assertEqual(self.translate([short]), ["zwei eins"])
        self.assertEqual(self.translate([long, short])[1], "zwei eins")
        beside = [row for row in self.n_best([long, short]) if row.line == 2]
        self.assert_same_rows(beside, self.n_best([short]))

    def test_n_best_rows_are_sorted_and_scored_as_score_does(self) -> None:
        for penalty in (0, 1):
            rows = self.n_best(self.lines, "--length-penalty", penalty)
            self.assertEqual([row.line for row in rows], sorted([*range(1, 31)] * 4))
            self.assertEqual(rows, sorted(rows, key=lambda row: (row.line, -row.score)))
            best = self.translate(self.lines, "--length-penalty", penalty)
            self.assertEqual([row.text for row in rows[::4]], best)
            # The model knows whole words as one subword each, and so spells them in no other way.
            rows = [row for row in rows if set(row.text.split(" ")) <= set(WORDS.values())]
            self.assertGreater(len(rows), 60)
            sources = [self.lines[row.line - 1] for row in rows]
            scores = self.score(sources, [row.text for row in rows], "--length-penalty", penalty)
            for row, (score, _, _) in zip(rows, scores, strict=True):
                self.assertAlmostEqual(row.score, score, delta=1e-4, msg=row)

    def test_the_length_penalty_is_a_power_of_the_length(self) -> None:
        for penalty in (0, 0.6, 2):
            [[score, log_probability, length]] = self.score(
                ["two one"], ["zwei drei"], "--length-penalty", penalty
            )
            self.assertEqual(length, 3)  # with the end of the sentence
            self.assertAlmostEqual(score, log_probability / 3**penalty, delta=1e-5)
        short, long = (
            self.translate(self.lines, "--length-penalty", penalty) for penalty in (0, 10)
        )
        self.assertLess(len(text_of(short)), len(text_of(long)))
        self.assert_fails(self.run_score([], [], "--length-penalty", "nan"), "length penalty")

    def test_samples_follow_the_seed_and_the_line_number(self) -> None:
        lines = ["one two three"] * 40
        hot = ["--sample", "--temperature", 3]
        drawn = self.translate(lines, *hot, "--seed", 1)
        for batch_size in (1, 7):
            again = self.translate(lines, *hot, "--seed", 1, "--batch-size", batch_size)
            self.assertEqual(again, drawn)
        self.assertNotEqual(self.translate(lines, *hot, "--seed", 2), drawn)
        self.assertGreater(len(set(drawn)), 20)

    def test_sampling_from_the_top_token_is_greedy(self) -> None:
        drawn = self.translate(self.lines, "--sample", "--temperature", 3, "--top-k", 1)
        self.assertEqual(drawn, self.translate(self.lines, "--beam", 1))

    def test_ensembles(self) -> None:
        alone = self.n_best(self.lines)
        self.assert_same_rows(self.n_best(self.lines, "--model", self.model), alone)
        self.assertLess(self.n_best(self.lines, "--model", self.untrained)[0].score, alone[0].score)
        done = nmt("translate", "--model", self.model, "--model", self.english, stdin=b"one\n")
        self.assert_fails(done, "model 2", "another vocabulary")

    def test_an_f32_export_is_the_model_alone(self) -> None:
        export = ["export", "--model", self.model, "--output", self.folder / "f32"]
        self.output(nmt(*export))
        files = sorted(file.name for file in (self.folder / "f32").iterdir())
        self.assertEqual(files, ["model.safetensors", "vocabulary.spm"])
        self.assert_fails(nmt(*export, "--precision", "int8"), self.folder / "f32", "not empty")
        rows = self.n_best(self.lines, model=self.folder / "f32")
        self.assertEqual(rows, self.n_best(self.lines))

    def test_an_int8_export_is_small_and_equals_int8_on_the_original(self) -> None:
        small, large = ((f / "model.safetensors").stat().st_size for f in (self.int8, self.model))
        self.assertAlmostEqual(small / large, 0.28, delta=0.03)  # scales and biases stay f32
        rows = self.n_best(self.lines, model=self.int8)
        self.assertEqual(rows, self.n_best(self.lines, "--precision", "int8"))
        self.assertNotEqual(rows, self.n_best(self.lines))
        for isa in ({}, {"WEFT_ISA": "baseline"}):
            output = self.translate(self.lines, model=self.int8, env=os.environ | isa)
            self.assertEqual(output, self.translate(self.lines))

    def test_a_read_only_export_works(self) -> None:
        folder = shutil.copytree(self.int8, self.folder / "read-only")
        paths = [folder, *folder.iterdir()]
        for path in paths:
            path.chmod(0o555)
        self.addCleanup(folder.chmod, 0o755)
        before = [path.stat().st_mtime_ns for path in paths]
        self.assertEqual(self.translate(["two"], model=folder), ["zwei"])
        # Root may write all the same, so look that nothing did.
        self.assertEqual([path.stat().st_mtime_ns for path in paths], before)

    def test_bad_text_after_many_windows_keeps_all_before_it(self) -> None:
        text = text_of(self.lines * 2) + b"caf\xe9\none\n"
        done = nmt("translate", "--model", self.model, "--batch-size", 1, stdin=text)
        self.assert_fails(done, "standard input, line 61")
        self.assertEqual(done.stdout, text_of(self.translate(self.lines) * 2))

        bad = self.folder / "latin1"
        bad.write_bytes("eins\nfünf\n".encode("latin1"))
        score = ["score", "--model", self.model, "--src", self.write("two", ["one", "five"])]
        done = nmt(*score, "--tgt", bad)
        self.assert_fails(done, f"{bad}, line 2", "--encoding")
        decoded = self.output(nmt(*score, "--tgt", bad, "--encoding", "latin1"))
        self.assertEqual((done.stdout.count(b"\n"), len(decoded)), (1, 2))

    def test_a_damaged_export_is_named(self) -> None:
        scales = "decoder.layers.0.cross_attention.k_proj.weight_scales"
        damages = {
            "missing": Path.unlink,
            "empty": lambda file: os.truncate(file, 0),
            "halved": lambda file: os.truncate(file, file.stat().st_size // 2),
        }
        cases = [(n, *d) for n in ("model.safetensors", "vocabulary.spm") for d in damages.items()]
        cases.append(("model.safetensors", "unscaled", lambda file: remove_tensor(file, scales)))
        for name, kind, damage in cases:
            with self.subTest(name=name, kind=kind):
                folder = shutil.copytree(self.int8, self.folder / f"{kind}-{name}")
                damage(folder / name)
                done = nmt("translate", "--model", folder, stdin=b"one\n")
                self.assert_fails(done, folder / name, "scales" if kind == "unscaled" else "")
                done = nmt("export", "--model", folder, "--output", self.folder / "never")
                self.assert_fails(done, folder / name)
                self.assertFalse((self.folder / "never").exists())

    def test_score_names_the_shorter_file(self) -> None:
        for sources, targets, shorter in ((3, 2, "targets"), (2, 3, "sources")):
            done = self.run_score(["one"] * sources, ["eins"] * targets)
            self.assert_fails(done, f"{self.folder / shorter} ends after 2 lines")
            self.assertEqual(done.stdout.count(b"\n"), 2)

    def test_score_keeps_the_pairs_before_one_that_is_too_long(self) -> None:
        done = self.run_score(["one", "two", "one " * 2000, "two"], ["eins"] * 4)
        self.assert_fails(done, "sources and", "targets: line 3 has")
        self.assertEqual(done.stdout.count(b"\n"), 2)

    def test_an_int8_model_is_exported_as_it_is(self) -> None:
        nmt("export", "--model", self.int8, "--output", self.folder / "again")
        first, again = (each / "model.safetensors" for each in (self.int8, self.folder / "again"))
        self.assertEqual(first.read_bytes(), again.read_bytes())

    def test_bleu_reads_several_references_and_names_an_unequal_one(self) -> None:
        output = ["a b c d", "e f g h"]
        first, second = self.write("first", ["a b c d", "x"]), self.write("second", ["", "e f g h"])
        for metric, name in (("bleu", "BLEU"), ("chrf", "chrF")):
            [line] = self.output(
                nmt("bleu", first, second, "--metric", metric, stdin=text_of(output))
            )
            self.assertTrue(line.startswith(f"{name} = 100.00 "), line)
        for count in (1, 4):
            unequal = self.write("unequal", ["a"] * count)
            done = nmt("bleu", first, unequal, stdin=text_of(output))
            self.assert_fails(done, "2 translations", f"{unequal} has {count} references")
        self.assert_fails(nmt("bleu", self.write("nothing", [])), "no translations")

    def peak_kilobytes(self, lines: int) -> int:
        text = text_of(["one two" + " " * 2000] * lines)  # long to hold, but quick to translate
        with self.translator() as process:
            writer = threading.Thread(target=process.stdin.write, args=[text])
            writer.start()
            self.answer(process.stdout, lines)
            writer.join()
            # Not ru_maxrss, which starts at the size of this Python.
            status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    @unittest.skipIf(SANITIZED, "the sanitizer holds on to freed memory")
    def test_memory_does_not_grow_with_the_input(self) -> None:
        # Ten times the input is 18 MB more.
        self.assertLess(self.peak_kilobytes(10_000), self.peak_kilobytes(1000) + 5000)


if __name__ == "__main__":
    unittest.main()
