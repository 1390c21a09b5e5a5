"""What the programs' tests share. WEFT_BIN names the programs' folder."""

import os
import random
import shutil
import subprocess
import tempfile
import unittest
from functools import partial
from pathlib import Path
from typing import Any

BIN = Path(os.environ["WEFT_BIN"])
Done = subprocess.CompletedProcess[bytes]
WORDS = {"one": "eins", "two": "zwei", "three": "drei", "five": "fünf", "nine": "neun"}


def run(program: str, *args: object, stdin: bytes = b"", **kwargs: Any) -> Done:
    command = [BIN / program, *map(str, args)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | kwargs
    return subprocess.run(command, input=stdin, check=False, **streams)


nmt = partial(run, "weft-nmt")


def text_of(lines: list[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode()


def write_toy_corpus(folder: Path) -> tuple[Path, Path]:
    """200 lines of a few WORDS, and their translations word for word."""
    chance = random.Random(1)
    lines = [" ".join(chance.sample(list(WORDS), chance.randint(1, 4))) for _ in range(200)]
    source, target = folder / "text.en", folder / "text.de"
    source.write_bytes(text_of(lines))
    target.write_bytes(text_of([" ".join(WORDS[word] for word in line.split()) for line in lines]))
    return source, target


class ProgramTest(unittest.TestCase):
    def assert_fails(self, done: Done, *parts: object) -> None:
        """With one line, which has all the parts."""
        self.assertIn(done.returncode, (1, 2))
        message = done.stderr.decode()
        self.assertEqual(message.count("\n"), 1, message)
        for part in parts:
            self.assertIn(str(part), message)


class FolderTest(ProgramTest):
    """Its tests share a folder, and the models in it."""

    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)

    def weights(self, model: str) -> bytes:
        return (self.folder / model / "model.safetensors").read_bytes()


class TranslatorTest(FolderTest):
    """Trains on the toy corpus."""

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.source, cls.target = write_toy_corpus(cls.folder)

    @classmethod
    def train(cls, model: str | Path, *flags: object, **kwargs: Any) -> Done:
        files = ["--src", cls.source, "--tgt", cls.target, "--model", cls.folder / model]
        return nmt("train", *files, *flags, **kwargs)
