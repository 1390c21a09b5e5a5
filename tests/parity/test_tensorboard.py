"""A run's reports, read by TensorBoard and by Python's JSON and XML parsers."""

import json
import math
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

PROGRAM = Path(os.environ["WEFT_BIN"]) / "weft-report"
SVG = "{http://www.w3.org/2000/svg}"
PLAIN = [
    "<b>&amp;]]>",
    "\"a\" 'b' \\",
    "</text><script/>",
    " שלום",
    "مرحبا",
    "家😀",
    "{}",
    "x" * 200,
]


class Reports(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def log(self, resumed_step, rows):
        """Each row is a step, a name and a value. Returns what was said on standard error."""
        words = [x if isinstance(x, bytes) else str(x) for row in rows for x in row]
        command = [PROGRAM, self.folder, str(resumed_step), *words]
        return subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr

    def board(self):
        return EventAccumulator(str(self.folder / "tensorboard")).Reload()

    def scalars(self, board, name):
        return [(event.step, event.value) for event in board.Scalars(name)]

    def records(self):
        lines = (self.folder / "log.jsonl").read_bytes().splitlines()
        return [json.loads(line.decode(), parse_constant=self.fail) for line in lines]

    def texts(self, name):
        return [text.text for text in ElementTree.parse(self.folder / name).iter(f"{SVG}text")]

    def test_steps_times_and_values(self):
        losses = [(0, 9.5), (127, 0), (128, -0.25), (3_000_000, 2**-20), (2**40, 2**100)]
        self.log(0, [*((step, "loss", loss) for step, loss in losses), (128, "bleu", 41.5)])
        board = self.board()
        self.assertEqual(board.file_version, 2)
        self.assertEqual(self.scalars(board, "loss"), losses)
        self.assertEqual(self.scalars(board, "bleu"), [(128, 41.5)])
        self.assertEqual(self.scalars(board, "epoch")[3], (3_000_000, 3001))
        times = [record["wall_time"] for record in self.records()]
        self.assertEqual([event.wall_time for event in board.Scalars("loss")], times)
        self.assertAlmostEqual(times[-1], (self.folder / "log.jsonl").stat().st_mtime, delta=600)

    def test_a_resumed_run_in_a_new_and_in_a_running_tensorboard(self):
        self.log(0, [(100, "loss", 4), (200, "loss", 3), (300, "loss", 9), (300, "bleu", 1)])
        running = self.board()
        self.log(200, [(250, "loss", 2)])
        for board in (self.board(), running.Reload()):
            self.assertEqual(self.scalars(board, "loss"), [(100, 4), (200, 3), (250, 2)])
        self.assertEqual(self.scalars(running, "bleu"), [])
        self.log(0, [(50, "loss", 7)])
        for board in (self.board(), running.Reload()):
            self.assertEqual(self.scalars(board, "loss"), [(50, 7)])

    def test_values_that_are_not_finite(self):
        values = [math.nan, math.inf, -math.inf, 1.0]
        self.log(0, [(step, "loss", value) for step, value in enumerate(values)])
        self.log(3, [])
        self.assertEqual(str([x.value for x in self.board().Scalars("loss")]), str(values))
        self.assertEqual(str([float(record["loss"]) for record in self.records()]), str(values))
        self.assertIn("● training loss 1 (3 not finite)", self.texts("curves.svg"))

    def test_names_stay_text(self):
        self.log(0, [(1, name, 0.5) for name in PLAIN])
        self.assertEqual(self.texts("heat.svg"), [*PLAIN, "row"])
        self.assertCountEqual(self.board().Tags()["scalars"], [*PLAIN, "epoch"])

    def test_names_of_any_bytes(self):
        chance = random.Random(1)
        parts = [bytes([byte]) for byte in range(1, 256)] + [b"\xef\xbf\xbf", b"\xed\xa0\x80"] * 9
        names = [b"%d " % i + b"".join(chance.choices(parts, k=6)) for i in range(300)]
        self.log(0, [(1, name, 0.5) for name in names])
        self.assertEqual(len(self.texts("heat.svg")), 301)
        expected = [name.decode(errors="replace") for name in names]
        self.assertCountEqual(self.records()[0], [*expected, "step", "epoch", "wall_time"])
        self.assertCountEqual(self.board().Tags()["scalars"], [*expected, "epoch"])

    def test_damage_is_reported(self):
        self.log(0, [(step, "loss", step) for step in (1, 2, 3)])
        path = self.folder / "log.jsonl"
        path.write_bytes(path.read_bytes().replace(b'"step":2', b"\xff"))
        self.assertRegex(self.log(3, []), r"log\.jsonl, line 2: .* 1 in all.*log\.damaged")
        self.assertEqual(self.scalars(self.board(), "loss"), [(1, 1), (3, 3)])
        self.assertEqual(self.log(3, []), "")
        path.unlink()
        self.assertIn("log.jsonl is missing", self.log(3, []))


if __name__ == "__main__":
    unittest.main()
