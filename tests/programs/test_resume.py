"""Stops, kills and starves the trainers, which must end as an unbroken run does.

WEFT_KILLS is how many times each trainer is killed.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
import unittest

from running import BIN, FolderTest, run, write_toy_corpus

KILLS = int(os.environ.get("WEFT_KILLS", "6"))
STEPS = max(12 * KILLS, 200)


def outcome(model):
    """All that a run leaves, but for its timings."""
    log = [json.loads(line) for line in (model / "log.jsonl").read_text().splitlines()]
    for entry in log:
        del entry["wall_time"], entry["tokens_per_second"]
    last = max(model.glob("checkpoints/step-*.safetensors"))
    return log, last.name, last.read_bytes(), (model / "model.safetensors").read_bytes()


def saved_step(model):
    saved = model.glob("checkpoints/step-*.safetensors")
    return max((int(path.stem.removeprefix("step-")) for path in saved), default=0)


def wait_for_a_checkpoint(process, model):
    while process.poll() is None and saved_step(model) == 0:
        time.sleep(0.001)


def is_saving(model):
    return any(model.glob("checkpoints/step-*.partial")) or any(model.glob("model.*.partial"))


class Resuming:
    """For each trainer, which gives `program` and `own_flags`."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.source, cls.target = write_toy_corpus(cls.folder)
        cls.unbroken = cls.folder / "unbroken"
        cls.train(cls.unbroken).check_returncode()

    @classmethod
    def arguments(cls, model, **changes):
        flags = {"model": model, "steps": STEPS, "save-every": 3, "valid-every": 10, "warmup": 5}
        flags |= {"dropout": 0.2, "width": 32, "threads": 1} | cls.own_flags() | changes
        return ["train", *(f"--{name}={value}" for name, value in flags.items())]

    @classmethod
    def train(cls, model, changes=None, **kwargs):
        return run(cls.program, *cls.arguments(model, **changes or {}), **kwargs)

    def start(self, model, **changes):
        command = [BIN / self.program, *self.arguments(model, **changes)]
        return subprocess.Popen(command, stderr=subprocess.PIPE)

    def assert_ends_as_unbroken(self, model):
        step = saved_step(model)
        done = self.train(model)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(f"resuming after step {step} " in done.stderr.decode(), step > 0)
        self.assertTrue(outcome(model) == outcome(self.unbroken))
        self.assertEqual(list(model.rglob("*.partial")), [])

    def test_kills(self):
        chance = random.Random(2)
        kills = in_a_save = runs = 0
        while kills < KILLS or in_a_save < KILLS // 6:
            runs += 1
            self.assertLess(runs, 20 * KILLS)
            model = self.folder / f"killed {runs}"
            for step in range(-12, 12 * KILLS, 12):  # the first kill is during start-up
                with self.start(model) as process:
                    while process.poll() is None and saved_step(model) < step:
                        time.sleep(0.001)
                    time.sleep(chance.uniform(0, 0.03))
                    at_a_save = chance.random() < 0.5
                    while at_a_save and process.poll() is None and not is_saving(model):
                        pass
                    process.kill()
                    self.assertIn(process.wait(), (0, -signal.SIGKILL), process.stderr.read())
                if process.returncode == 0:
                    break
                kills += 1
                in_a_save += is_saving(model)
            self.assert_ends_as_unbroken(model)
        print(f"{self.program}: {kills} kills in {runs} runs, {in_a_save} during a save")

    def test_signals_save_and_stop(self):
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
            model = self.folder / stop.name
            with self.start(model) as process:
                wait_for_a_checkpoint(process, model)
                process.send_signal(signal.SIGSTOP)
                self.assert_fails(self.train(model), "another run")
                process.send_signal(stop)
                process.send_signal(signal.SIGCONT)
                log = process.communicate()[1].decode()
            self.assertEqual(process.returncode, -stop, log)
            self.assertIn(f"stopped after step {saved_step(model)} of", log)
            self.assert_ends_as_unbroken(model)

    def test_it_saves_though_the_reader_of_its_log_has_gone(self):
        model = self.folder / "piped"
        with self.start(model, **{"steps": 10**9, "valid-every": 1}) as process:
            wait_for_a_checkpoint(process, model)
            process.stderr.close()
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.returncode, -signal.SIGINT)

    def test_a_save_that_fails_loses_nothing(self):
        size = len(outcome(self.unbroken)[2])
        model = self.folder / "limited"

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, size // 2))

        with self.start(model) as process:
            wait_for_a_checkpoint(process, model)
            process.kill()
        before = {path: path.read_bytes() for path in model.rglob("*.safetensors")}
        done = self.train(model, preexec_fn=limit, restore_signals=False)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(
            done.stderr.decode(), r"cannot write .*step-\d+.safetensors: File too large\n$"
        )
        for path, contents in before.items():
            self.assertTrue(path.name == "model.safetensors" or path.read_bytes() == contents)
        self.assert_ends_as_unbroken(model)

    def test_a_full_disk_loses_nothing(self):
        disk = self.folder / "disk"
        disk.mkdir()
        size = len(outcome(self.unbroken)[2])
        mount = ["mount", "-t", "tmpfs", "-o", f"size={size * 5 // 2 + (1 << 16)}", "none", disk]
        # In a namespace of its own, so what is on the disk is copied out before that ends.
        script = '"${@:1:7}" || exit 77; "${@:9}"; status=$?; cp -r "$7/model" "$8"; exit $status'
        model = self.folder / "moved from a full disk"
        trainer = [BIN / self.program, *self.arguments(disk / "model")]
        command = ["unshare", "-rm", "bash", "-c", script, "-", *mount, model, *trainer]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode == 77 or done.stderr.startswith(b"unshare:"):
            self.skipTest("cannot mount a small disk")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"No space left on device", done.stderr)
        self.assertGreater(saved_step(model), 0)
        self.assert_ends_as_unbroken(model)

    def test_changes_are_refused_and_a_larger_limit_goes_on(self):
        model = shutil.copytree(self.unbroken, self.folder / "moved")
        other = self.folder / "other.en"
        other.write_bytes(self.source.read_bytes().replace(b"one", b"two", 1))
        for changes, *parts in [
            ({"lr": 0.5, "seed": 2}, "lr was 0.0", "is now 0.5", "seed was 1, and is now 2"),
            ({"width": 64}, "width was 32, and is now 64"),
            ({"dropout": 0}, "dropout was 0.2"),
            ({"precision": "bf16"}, "precision was f32"),
            ({"steps": 5}, f"was {STEPS}, and is now 5"),
            ({self.text_flag: other}, "fingerprint"),
        ]:
            self.assert_fails(self.train(model, changes), model, "--init", *parts)
        self.assert_ends_as_unbroken(model)
        self.train(
            model, {"overwrite": "true"}
        ).check_returncode()  # the same run is never replaced
        self.assertEqual(*((m / "log.jsonl").read_text() for m in (model, self.unbroken)))

        log = self.train(model, {"steps": STEPS + 7, "keep": 1}).stderr.decode()
        self.assertIn(f"resuming after step {STEPS} of {STEPS + 7}", log)
        self.assertEqual(len(list(model.glob("checkpoints/step-*"))), 1)
        self.assertIn(f"steps={STEPS + 7}", (model / "config.toml").read_text())

    def test_a_moved_folder_goes_on_by_its_config(self):
        model = shutil.copytree(self.unbroken, self.folder / "by config")
        flags = ["train", "--config", model / "config.toml", "--epochs", STEPS // 5]
        self.assert_fails(run(self.program, *flags), "--model")
        run(self.program, *flags, "--model", model).check_returncode()
        self.assertGreater(saved_step(model), STEPS)

    def test_average_makes_a_model(self):
        output = self.folder / "averaged"
        flags = ["average", "--model", self.unbroken, "--output", output]
        self.assert_fails(run(self.program, *flags, "--last", 4), "average 4", "has 3")
        run(self.program, *flags).check_returncode()
        self.assert_fails(run(self.program, *flags), output, "not empty")
        weights = (output / "model.safetensors").read_bytes()
        self.assertTrue(weights != outcome(self.unbroken)[3])
        done = run(self.program, self.use, "--model", output, stdin=b"one two\n")
        self.assertEqual((done.returncode, done.stdout.count(b"\n")), (0, 1))


class Nmt(Resuming, FolderTest):
    program, text_flag, use = "weft-nmt", "src", "translate"

    @classmethod
    def own_flags(cls):
        files = {"src": cls.source, "tgt": cls.target}
        files |= {f"valid-{side}": path for side, path in files.items()}
        shape = {"encoder-layers": 1, "decoder-layers": 1, "attention-dropout": 0.1}
        return files | shape | {"batch-tokens": 64, "accumulate": 2}

    def test_a_longer_run_is_the_same_in_two_parts(self):
        model = self.folder / "in parts"
        self.train(model, {"steps": 20}).check_returncode()
        self.assert_ends_as_unbroken(model)

    def test_a_run_from_another_model_resumes(self):
        whole, parts = self.folder / "tuned", self.folder / "tuned in parts"
        for model, steps in (whole, 20), (parts, 10), (parts, 20):
            self.train(model, {"init": self.unbroken, "steps": steps}).check_returncode()
        self.assertTrue(outcome(whole) == outcome(parts))
        self.assert_fails(self.train(parts), "init was weights", "is now not set")


class Lstm(Resuming, FolderTest):
    """Which carries a state from step to step."""

    program, text_flag, use = "weft-lm", "text", "score"

    @classmethod
    def own_flags(cls):
        sizes = {"context": 8, "batch-size": 4}
        return {"preset": "lstm", "text": cls.source, "valid": cls.source} | sizes

    def test_patience_stops_a_run_that_gains_nothing(self):
        model = self.folder / "idle"
        log = self.train(model, {"lr": 0, "patience": 2}).stderr.decode()
        self.assertIn("stopping early", log)
        self.assertEqual(saved_step(model), 30)

    def test_fine_tuning_a_transformer_resumes(self):
        start, whole, parts = (self.folder / name for name in ("llama", "whole", "parts"))
        common = ["train", "--text", self.source, "--context", 8, "--threads", 1]
        shape = ["--preset", "llama", "--width", 32, "--layers", 1, "--steps", 1]
        run(self.program, *common, *shape, "--model", start).check_returncode()
        tuning = [*common, "--init", start, "--dropout", 0.1, "--steps", 9, "--save-every", 4]
        run(self.program, *tuning, "--model", whole).check_returncode()
        shutil.copytree(whole, parts)
        for later in sorted(parts.glob("checkpoints/step-*"))[1:]:
            later.unlink()
        self.assertIn(b"after step 4", run(self.program, *tuning, "--model", parts).stderr)
        self.assertTrue(outcome(whole) == outcome(parts))


if __name__ == "__main__":
    unittest.main()
