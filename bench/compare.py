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
    "ce-dense": 3,
    "ce-sparse": 4,
    "ce-plain": 1.5,
    "ce-bf16": 2,
    "squared-error": 1,
    "squared-shortcut": 1,
    "one-hot-error": 1,
    "linear-ce": 2,
    "chain": 15,
    "nmt-tiny": 2,
    "nmt-base": 2,
}
ALSO_IN_JAX = {"ce-index", "ce-cached", "ce-dense"}
EAGER_ONLY = {"chain"}  # it measures the cost of an op itself


def sweep_names() -> list[str]:
    """Each width, with few and many rows, as the first, the middle and the last axis."""
    names = []
    for width in (2, 3, 8, 18, 33, 100, 1000, 4095, 32000, 250000):
        for side in (2, max(5, round((4e6 / width) ** 0.5))):
            rows = side * side
            shapes = [f"{width}x{rows}:0", f"{side}x{width}x{side}:1", f"{rows}x{width}:1"]
            names += [f"{op}:{shape}" for op in ("softmax", "ce") for shape in shapes]
    return names


@dataclass
class Timing:
    label: str
    ms: float
    peak_mb: int
    flops: float = 0
    bytes: float = 0


def measure(
    label: str, command: list[str | Path], env: dict[str, str] | None = None
) -> list[Timing]:
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{label} failed:\n{done.stderr}")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    print(f"  {lines[0]['name']:<19}{label:<20}{lines[0]['ms']:>10.4g} ms", file=sys.stderr)
    return [
        Timing(label, line["ms"], line["peak_mb"], line.get("flops", 0), line.get("bytes", 0))
        for line in lines
    ]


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
        return measure("weft", [self.program, name, "--seconds", self.seconds])[0]

    def jax(self, name: str) -> Timing:
        python, script = self.peers[0] / "bin/python", PEER_SCRIPTS / "jax_workloads.py"
        command: list[str | Path] = [python, script, self.seconds, name]
        return measure("jax", command, peer_environment(self.peers[0]))[0]

    def fastest_pytorch(self, names: list[str], modes: list[str], seconds: str) -> list[Timing]:
        script = PEER_SCRIPTS / "torch_workloads.py"
        runs = [
            measure(
                f"{prefix.name} {mode}",
                [prefix / "bin/python", script, mode, seconds, *names],
                peer_environment(prefix),
            )
            for prefix in self.peers
            for mode in modes
        ]
        return [min(timings, key=lambda t: t.ms) for timings in zip(*runs, strict=True)]

    def sweep(self) -> None:
        """Against eager PyTorch only: compiling for each shape would take hours."""
        names, seconds = sweep_names(), "0.15"
        ours = measure("weft", [self.program, *names, "--seconds", seconds])
        theirs = self.fastest_pytorch(names, ["eager"], seconds)
        results = sorted(
            (b.ms / a.ms, n, a.ms) for n, a, b in zip(names, ours, theirs, strict=True)
        )
        for ratio, name, ms in results:
            print(f"{name:<28}{ms:>10.4g} ms{ratio:>8.2f}x")

    def limits(self) -> tuple[float, float]:
        """Operations and bytes a millisecond."""
        arithmetic = [self.weft("limit-multiply-add"), self.weft("limit-matmul")]
        copy = self.weft("limit-copy")
        return max(timing.flops / timing.ms for timing in arithmetic), copy.bytes / copy.ms

    def row(self, name: str, flops_per_ms: float, bytes_per_ms: float) -> str:
        before = self.weft(name)
        modes = ["eager"] if name in EAGER_ONLY else ["eager", "compile"]
        [peer] = self.fastest_pytorch([name], modes, self.seconds)
        ms = (before.ms + self.weft(name).ms) / 2  # both sides of the peer, in case of drift
        floor = before.flops / flops_per_ms + before.bytes / bytes_per_ms
        jax = ""
        if name in ALSO_IN_JAX:
            jax = f"{self.jax(name).ms / ms:.1f}x"
        met = peer.ms / ms >= TARGETS[name] or ms <= 1.2 * floor
        cells = [name, f"{ms:.4g}", f"{peer.ms:.4g}", f"{peer.ms / ms:.2f}x"]
        cells += [f"{floor:.3g}" if floor else "", f"{TARGETS[name]}x {'met' if met else 'missed'}"]
        return table_row([*cells, jax, f"{before.peak_mb} / {peer.peak_mb}", peer.label])


COLUMNS = {
    "workload": 16,
    "Weft ms": 8,
    "peer ms": 8,
    "ratio": 6,
    "floor ms": 8,
    "target": 11,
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
    parser.add_argument("--sweep", action="store_true", help="many shapes instead, worst first")
    args = parser.parse_args()
    if unknown := set(args.names) - set(TARGETS):
        parser.error(f"unknown workloads {sorted(unknown)}; there are {', '.join(TARGETS)}")

    bench = Bench(args.program, args.peer, args.seconds)
    if args.sweep:
        bench.sweep()
        return
    flops_per_ms, bytes_per_ms = bench.limits()
    rows = [bench.row(name, flops_per_ms, bytes_per_ms) for name in args.names or TARGETS]
    print(f"Limits: {flops_per_ms / 1e6:.0f} GFLOP/s, {bytes_per_ms / 1e6:.0f} GB/s\n")
    print(table_row(list(COLUMNS)), table_row(["-" * w for w in COLUMNS.values()]), *rows, sep="\n")


if __name__ == "__main__":
    main()
