"""Runs weft-bench and the peers' scripts, each time in a process of its own."""

import ctypes.util
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PEER_SCRIPTS = Path(__file__).parent / "peers"
ROUNDS = 3


@dataclass
class Timing:
    label: str
    ms: float
    peak_mb: int
    flops: float = 0
    bytes: float = 0
    line: dict[str, Any] = field(default_factory=dict)  # all that was reported


def measure(
    label: str, command: list[str | Path], env: dict[str, str] | None = None
) -> list[Timing]:
    started_at = 1000 * time.monotonic()
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{label} failed:\n{done.stderr}")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    if "first_done_at" in lines[0]:
        lines[0]["start_ms"] = lines[0]["first_done_at"] - started_at
    print(f"  {lines[0]['name']:<18} {label:<20}{lines[0]['ms']:>10.4g} ms", file=sys.stderr)
    return [
        Timing(label, line["ms"], line["peak_mb"], line.get("flops", 0), line.get("bytes", 0), line)
        for line in lines
    ]


def take_turns(*sides: Callable[[], list[Timing]]) -> list[list[Timing]]:
    """Each side's timings, taken in turn because a shared machine's speed drifts."""
    timings: list[list[Timing]] = [[] for _ in sides]
    for _ in range(ROUNDS):
        for own, side in zip(timings, sides, strict=True):
            own += side()
    return timings


def peer_environment(prefix: Path) -> dict[str, str]:
    """Page faults slow the peer without tcmalloc, and conda-forge's compiler needs libsleef."""
    tcmalloc = ctypes.util.find_library("tcmalloc_minimal")
    if tcmalloc is None:
        sys.exit("the peer needs tcmalloc, which is not installed")
    env = dict(os.environ, TORCHINDUCTOR_CACHE_DIR=str(prefix / "inductor"))
    env["LD_PRELOAD"] = " ".join([tcmalloc, *map(str, prefix.glob("lib/libsleef.so"))])
    for pinned_kernel in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        env.pop(pinned_kernel, None)
    return env


@dataclass
class Bench:
    program: Path
    peers: list[Path]
    seconds: str
    device: str
    precision: str

    def weft(self, *names: str) -> list[Timing]:
        flags = ["--seconds", self.seconds, "--device", self.device, "--precision", self.precision]
        return measure("weft", [self.program, *names, *flags])

    def jax(self, name: str) -> Timing:
        python, script = self.peers[0] / "bin/python", PEER_SCRIPTS / "jax_workloads.py"
        command: list[str | Path] = [python, script, self.seconds, name]
        return measure("jax", command, peer_environment(self.peers[0]))[0]

    def pytorch(self, prefix: Path, mode: str, *names: str) -> list[Timing]:
        script = PEER_SCRIPTS / "torch_workloads.py"
        return measure(
            f"{prefix.name} {mode}",
            [
                prefix / "bin/python3",
                script,
                self.device,
                self.precision,
                mode,
                self.seconds,
                *names,
            ],
            peer_environment(prefix) if self.device == "cpu" else None,
        )


def print_table(columns: list[str], rows: Iterable[list[str]]) -> None:
    lines = [columns, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for cells in lines:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")
