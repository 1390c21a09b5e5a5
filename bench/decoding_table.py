"""Translation, generation and serving beside the fastest CTranslate2."""

import json
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from measuring import (
    PEER_SCRIPTS,
    Bench,
    Timing,
    measure,
    peer_environment,
    print_table,
    take_turns,
)
from sweeps import matching

Task = dict[str, Any]

# The ratio of tokens a second that each model aims at, in no more memory.
TARGETS = {"tiny": 2, "base": 1.3}
PRECISIONS = ("f32", "int8")
NAMES = [
    *(
        f"translate:{model}:beam{beam}:batch{batch}:{precision}"
        for model in TARGETS
        for beam in (1, 5)
        for batch in (1, 32)
        for precision in PRECISIONS
    ),
    *(f"generate:gpt2:{precision}" for precision in PRECISIONS),
    *(f"serve:{model}:int8" for model in TARGETS),
]
SERVING_IS_LONGER = 4  # a percentile needs many requests


@dataclass
class Setting:
    label: str
    # Its own OpenMP sleeps between ops once two of its threads have teams, which int8 makes so.
    llvm_openmp: bool = False
    one_thread: bool = False
    mkl: bool = False

    def environment(self, prefix: Path) -> dict[str, str]:
        env = peer_environment(prefix)
        if self.llvm_openmp:
            env["LD_PRELOAD"] += " libomp.so.5"
        flag = str(int(self.mkl))
        # NumPy, which it imports, would have threads spinning beside it.
        return dict(env, CT2_USE_MKL=flag, CT2_PACKED_GEMM=flag, OPENBLAS_NUM_THREADS="1")


SETTINGS = [
    Setting("GNU OpenMP"),
    Setting("LLVM OpenMP", llvm_openmp=True),
    Setting("one thread", one_thread=True),
    *([Setting("MKL, packed", llvm_openmp=True, mkl=True)] * (platform.machine() == "x86_64")),
]


@dataclass
class Comparison:
    task: Task
    ours: list[Timing]
    theirs: list[Timing]

    def middles(self, figure: str) -> list[float]:
        return [median(run.line[figure] for run in side) for side in (self.ours, self.theirs)]

    def both(self, figure: str, decimals: int = 0) -> str:
        return " / ".join(f"{value:.{decimals}f}" for value in self.middles(figure))

    def ratio(self, figure: str) -> float:
        ours, theirs = self.middles(figure)
        return ours / theirs


def chosen_names(patterns: list[str]) -> list[str]:
    """A pattern that matches nothing is taken for a name, which weft-bench checks."""
    names = [name for pattern in patterns for name in matching(NAMES, [pattern]) or [pattern]]
    return list(dict.fromkeys(names)) or NAMES


def output_of(command: list[str | Path]) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout


def peer_command(bench: Bench, script: str, *arguments: str) -> list[str | Path]:
    return [bench.peers[0] / "bin/python3", PEER_SCRIPTS / script, *arguments]


def check_same_work(task: Task, ours: Timing, theirs: Timing) -> None:
    name, ids, peer_ids = task["name"], ours.line["ids"], theirs.line["ids"]
    if len(ids) != len(peer_ids) or {len(each) for each in ids + peer_ids} != {task["target"]}:
        sys.exit(f"{name}: not every output has {task['target']} tokens:\n{ids}\n{peer_ids}")
    if task["precision"] != "f32" or task["beam"] != 1:
        return
    for our, their in zip(ids, peer_ids, strict=True):
        if our != their:
            sys.exit(f"{name}: Weft wrote\n{our}\nbut CTranslate2 wrote\n{their}")
    if task["target"] > 1 and all(len(set(each)) == 1 for each in ids):
        sys.exit(f"{name}: the output is one repeated token, so agreeing on it shows nothing")


def compare(bench: Bench, task: Task) -> Comparison:
    trial_seconds = float(bench.seconds) / 2
    if task["kind"] == "serve":
        bench = replace(bench, seconds=str(SERVING_IS_LONGER * float(bench.seconds)))
    with tempfile.NamedTemporaryFile("w") as file:
        print(json.dumps(task), file=file, flush=True)
        output_of(peer_command(bench, "ctranslate2_models.py", file.name))

        def peer(setting: Setting, seconds: str = bench.seconds) -> Timing:
            threads = 1 if setting.one_thread else task["threads"] // task["workers"]
            command = peer_command(
                bench, "ctranslate2_decoding.py", file.name, seconds, str(max(threads, 1))
            )
            return measure(setting.label, command, setting.environment(bench.peers[0]))[0]

        rate = "sentences_per_s" if task["kind"] == "serve" else "tokens_per_s"
        best = max(SETTINGS, key=lambda setting: peer(setting, str(trial_seconds)).line[rate])
        ours, theirs = take_turns(lambda: bench.weft(task["name"]), lambda: [peer(best)])
    check_same_work(task, ours[0], theirs[0])
    return Comparison(task, ours, theirs)


def shared_cells(result: Comparison) -> list[str]:
    return [result.both("peak_mb"), result.both("start_ms"), result.theirs[0].label]


def throughput_row(result: Comparison) -> list[str]:
    ratio, verdict = result.ratio("tokens_per_s"), ""
    if target := TARGETS.get(result.task["model"]):
        verdict = f"{target}x {'met' if ratio >= target else 'missed'}"
        verdict += "" if result.ratio("peak_mb") <= 1 else ", memory missed"
    rates = [f"{rate:.0f}" for rate in result.middles("tokens_per_s")]
    return [result.task["name"], *rates, f"{ratio:.2f}x", verdict, *shared_cells(result)]


def serving_row(result: Comparison) -> list[str]:
    figures = [result.both(figure, 1) for figure in ("ms", "p99_ms", "sentences_per_s")]
    return [result.task["name"], *figures, result.both("requests"), *shared_cells(result)]


def table(bench: Bench, patterns: list[str]) -> None:
    described = output_of([bench.program, "--describe", *chosen_names(patterns)])
    results = [compare(bench, json.loads(line)) for line in described.splitlines()]
    (python,) = take_turns(lambda: measure("alone", peer_command(bench, "ctranslate2_decoding.py")))

    shared = ["MB, both", "start ms, both", "fastest peer"]
    if rows := [throughput_row(each) for each in results if each.task["kind"] != "serve"]:
        print_table(
            ["workload", "Weft tokens/s", "peer tokens/s", "ratio", "target", *shared], rows
        )
        print()
    if rows := [serving_row(each) for each in results if each.task["kind"] == "serve"]:
        figures = ["median ms", "99th percentile ms", "sentences/s", "requests"]
        print_table(["workload", *(f"{figure}, both" for figure in figures), *shared], rows)
        print()
    start_ms = median(run.line["start_ms"] for run in python)
    print(f"Both: Weft / peer. Python alone takes {python[0].peak_mb} MB and {start_ms:.0f} ms.")
