"""What the programs' tests share. WEFT_BIN names the programs' folder."""

import os
import subprocess
import unittest
from pathlib import Path
from typing import Any

BIN = Path(os.environ["WEFT_BIN"])
Done = subprocess.CompletedProcess[bytes]


def run(program: str, *args: object, stdin: bytes = b"", **kwargs: Any) -> Done:
    command = [BIN / program, *map(str, args)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | kwargs
    return subprocess.run(command, input=stdin, check=False, **streams)


class ProgramTest(unittest.TestCase):
    def assert_fails(self, done: Done, *parts: object) -> None:
        """With one line, which has all the parts."""
        self.assertIn(done.returncode, (1, 2))
        message = done.stderr.decode()
        self.assertEqual(message.count("\n"), 1, message)
        for part in parts:
            self.assertIn(str(part), message)
