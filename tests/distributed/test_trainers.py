"""Runs the trainers as real ranks. The reference is one process that accumulates their batches."""

import array
import json
import math
import os
import shutil
import signal
import sys
import tempfile
import time
import unittest
from pathlib import Path

from launching import finish, start

sys.path.append(str(Path(__file__).parents[1] / "programs"))
from running import write_toy_corpus

STEPS = 200


def log_of(model, *keys):
    records = map(json.loads, (model / "log.jsonl").read_text().splitlines())
    return [[record[key] for key in keys] for record in records]


def weights_of(model):
    data = (model / "model.safetensors").read_bytes()
    return array.array("f", data[8 + int.from_bytes(data[:8], "little") :])


def saved_step(model):
    saved = model.glob("checkpoints/step-*.safetensors")
    return max((int(path.stem.removeprefix("step-")) for path in saved), default=0)


def ranks_of(job):
    tasks = Path(f"/proc/{job.pid}/task").glob("*/children")
    return sorted(int(child) for task in tasks for child in task.read_text().split())


class OnRanks:
    """For each trainer, which gives `program`, `text_flag`, `own_flags` and `three_batches`."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.source, cls.target = write_toy_corpus(cls.folder)

    def start(self, ranks, name, changes):
        flags = {"model": self.folder / name, "steps": STEPS, "save-every": 5, "valid-every": 50}
        flags |= {"width": 32, "lr": 1e-3, "warmup": 5, "dropout": 0.1, "threads": 1}
        flags |= self.own_flags() | changes
        return start(ranks, self.program, "train", *(f"--{k}={v}" for k, v in flags.items()))

    def train(self, ranks, name, changes=None):
        status, output = finish(self.start(ranks, name, changes or {}))
        self.assertEqual((status, output.count("the model is in")), (0, 1), output)
        return self.folder / name

    def unbroken(self):
        model = self.folder / "unbroken"
        return model if model.exists() else self.train(3, model.name)

    def interrupted(self, name, interrupt):
        """Three ranks, some steps into the run."""
        model = self.folder / name
        job = self.start(3, name, {})
        while job.poll() is None and saved_step(model) == 0:
            time.sleep(0.001)
        interrupt(job)
        status, output = finish(job)
        self.assertNotEqual(status, 0, output)
        self.assertIn(saved_step(model), range(5, STEPS), output)
        return model, output

    def assert_agree(self, model, reference):
        keys = ("step", "epoch", "loss", "valid_loss", "gradient_norm")
        for found, expected in zip(log_of(model, *keys), log_of(reference, *keys), strict=True):
            for value, wanted in zip(found, expected, strict=True):
                self.assertAlmostEqual(value, wanted, delta=1e-4 * wanted, msg=(found, expected))
        # Not one by one: Adam makes whole steps of a gradient that is only rounding error.
        found, expected = weights_of(model), weights_of(reference)
        self.assertLess(math.dist(found, expected), 1e-4 * math.hypot(*expected))

    def assert_identical(self, model, reference):
        self.assertEqual(log_of(model, "step", "loss"), log_of(reference, "step", "loss"))
        self.assertTrue(weights_of(model) == weights_of(reference))

    def test_each_step_has_the_loss_of_one_process(self):
        brief = {"steps": 8, "valid-every": 1, "dropout": 0}
        for ranks in (2, 3):
            alone = self.train(None, f"as {ranks}", brief | {"accumulate": ranks})
            self.assert_agree(self.train(ranks, f"on {ranks}", brief), alone)
            self.assertEqual(len(log_of(alone)), 8)
        self.assertNotEqual(log_of(alone, "loss"), log_of(self.folder / "as 2", "loss"))

    def test_two_ranks_and_three_batches(self):
        brief = self.three_batches | {"steps": 0, "epochs": 2, "valid-every": 1}
        self.assertEqual(len(log_of(self.train(None, "singly", brief))), 6)
        model = self.train(2, "uneven", brief)
        self.assertEqual(log_of(model, "epoch", "step"), [[1, 1], [1, 2], [2, 3], [2, 4]])
        self.assert_agree(model, self.train(None, "in pairs", brief | {"accumulate": 2}))

    def test_a_killed_rank_ends_the_job_which_resumes_on_any_ranks(self):
        model, _ = self.interrupted("killed", lambda job: os.kill(ranks_of(job)[1], signal.SIGKILL))
        for ranks in (2, None):
            moved = shutil.copytree(model, self.folder / f"moved to {ranks}")
            self.assert_agree(self.train(ranks, moved.name), self.unbroken())
        self.assert_identical(self.train(3, model.name), self.unbroken())

    def test_a_signal_to_one_rank_stops_all_at_the_same_step(self):
        model, output = self.interrupted(
            "stopped", lambda job: os.kill(ranks_of(job)[2], signal.SIGUSR1)
        )
        self.assertIn(f"stopped after step {saved_step(model)} of", output)
        self.assert_identical(self.train(3, model.name), self.unbroken())

    def test_bad_input_is_one_line(self):
        (self.folder / "latin1").write_bytes(b"caf\xe9\n" * 200)
        for changes, cause in [
            ({"steps": "many"}, "--steps"),
            ({self.text_flag: self.folder / "missing"}, "missing"),
            ({self.text_flag: self.folder / "latin1"}, "line 1"),
            ({"model": self.unbroken(), "seed": 7}, "seed was"),
        ]:
            status, output = finish(self.start(2, "bad", changes))
            self.assertIn(status, (1, 2), output)
            self.assertEqual(output.count("\n"), 1, output)
            self.assertIn(cause, output)


class Nmt(OnRanks, unittest.TestCase):
    program, text_flag = "weft-nmt", "src"
    three_batches = {"batch-tokens": 320}

    def own_flags(self):
        files = {"src": self.source, "tgt": self.target}
        files |= {f"valid-{name}": path for name, path in files.items()}
        return files | {"batch-tokens": 64, "encoder-layers": 1, "decoder-layers": 1}


class Lm(OnRanks, unittest.TestCase):
    program, text_flag = "weft-lm", "text"
    three_batches = {"batch-size": 64}

    def own_flags(self):
        files = {"text": self.source, "valid": self.source}
        return files | {"preset": "char", "layers": 1, "context": 16, "batch-size": 4}


if __name__ == "__main__":
    unittest.main()
