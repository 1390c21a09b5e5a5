"""Runs Weft and each peer on the same workloads, and prints them side by side."""

import argparse
import ctypes.util
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PEER_SCRIPTS = Path(__file__).parent / "peers"

# The ratio to the fastest PyTorch that each workload aims at.
TARGETS = {
    "softmax-wide": 2,
    "softmax-seed": 2,
    "softmax-short": 3,
    "softmax-axis0": 2,
    "ce-index": 4,
    "ce-cached": 4,
    "linear-ce": 2,
    "chain": 15,
    "nmt-tiny": 2,
    "nmt-base": 2,
}
ALSO_IN_JAX = {"ce-index", "ce-cached"}
EAGER_ONLY = {"chain"}  # it measures the cost of an op itself


@dataclass
class Timing:
    label: str
    ms: float
    peak_mb: int
    flops: float = 0
    bytes: float = 0


def measure(label: str, command: list[str | Path], env: dict[str, str] | None = None) -> Timing:
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{label} failed:\n{done.stderr}")
    line = json.loads(done.stdout.splitlines()[-1])
    print(f"  {line['name']:<19}{label:<20}{line['ms']:>10.4g} ms", file=sys.stderr)
    return Timing(label, line["ms"], line["peak_mb"], line.get("flops", 0), line.get("bytes", 0))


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

    def weft(self, name: str) -> Timing:
        return measure("weft", [self.program, name, "--seconds", self.seconds])

    def peer(self, label: str, prefix: Path, script: str, name: str, *mode: str) -> Timing:
        python = prefix / "bin/python"
        command: list[str | Path] = [python, PEER_SCRIPTS / script, name, self.seconds, *mode]
        return measure(label, command, peer_environment(prefix))

    def fastest_pytorch(self, name: str) -> Timing:
        modes = ["eager"] if name in EAGER_ONLY else ["eager", "compile"]
        timings = [
            self.peer(f"{prefix.name} {mode}", prefix, "torch_workloads.py", name, mode)
            for prefix in self.peers
            for mode in modes
        ]
        return min(timings, key=lambda timing: timing.ms)

    def limits(self) -> tuple[float, float]:
        """Operations and bytes a millisecond."""
        arithmetic = [self.weft("limit-multiply-add"), self.weft("limit-matmul")]
        copy = self.weft("limit-copy")
        return max(timing.flops / timing.ms for timing in arithmetic), copy.bytes / copy.ms

    def row(self, name: str, flops_per_ms: float, bytes_per_ms: float) -> str:
        before = self.weft(name)
        peer = self.fastest_pytorch(name)
        ms = (before.ms + self.weft(name).ms) / 2  # both sides of the peer, in case of drift
        floor = before.flops / flops_per_ms + before.bytes / bytes_per_ms
        jax = ""
        if name in ALSO_IN_JAX:
            jax = f"{self.peer('jax', self.peers[0], 'jax_workloads.py', name).ms / ms:.1f}x"
        met = peer.ms / ms >= TARGETS[name] or ms <= 1.2 * floor
        cells = [name, f"{ms:.4g}", f"{peer.ms:.4g}", f"{peer.ms / ms:.2f}x"]
        cells += [f"{floor:.3g}" if floor else "", f"{TARGETS[name]}x {'met' if met else 'missed'}"]
        return table_row([*cells, jax, f"{before.peak_mb} / {peer.peak_mb}", peer.label])


COLUMNS = {
    "workload": 13,
    "Weft ms": 8,
    "peer ms": 8,
    "ratio": 6,
    "floor ms": 8,
    "target": 10,
    "to JAX": 6,
    "MB, both": 11,
    "fastest PyTorch": 16,
}


def table_row(cells: list[str]) -> str:
    padded = (cell.ljust(width) for cell, width in zip(cells, COLUMNS.values(), strict=True))
    return f"| {' | '.join(padded)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--program", type=Path, required=True, help="weft-bench")
    parser.add_argument(
        "--peer",
        type=Path,
        action="append",
        required=True,
        help="an environment with PyTorch; the first has JAX too",
    )
    parser.add_argument("--seconds", default="4", help="how long to time each run")
    args = parser.parse_args()
    if unknown := set(args.names) - set(TARGETS):
        parser.error(f"unknown workloads {sorted(unknown)}; there are {', '.join(TARGETS)}")

    bench = Bench(args.program, args.peer, args.seconds)
    flops_per_ms, bytes_per_ms = bench.limits()
    rows = [bench.row(name, flops_per_ms, bytes_per_ms) for name in args.names or TARGETS]
    print(f"Limits: {flops_per_ms / 1e6:.0f} GFLOP/s, {bytes_per_ms / 1e6:.0f} GB/s\n")
    print(table_row(list(COLUMNS)), table_row(["-" * w for w in COLUMNS.values()]), *rows, sep="\n")


if __name__ == "__main__":
    main()
