"""Runs Weft and each peer on the same workloads, and prints them side by side."""

import argparse
from pathlib import Path

import cpu_table
import gpu_table
from measuring import Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads; all of the device's by default")
    parser.add_argument("--program", type=Path, required=True, help="weft-bench")
    parser.add_argument(
        "--peer",
        type=Path,
        action="append",
        required=True,
        help="an environment with PyTorch; the first has JAX too, and serves a GPU",
    )
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--seconds", default="2", help="how long to time each run")
    parser.add_argument("--sweep", action="store_true", help="many shapes instead, worst first")
    args = parser.parse_args()

    on_cpu = args.device == "cpu"
    known = list(cpu_table.TARGETS if on_cpu else gpu_table.TARGETS)
    if unknown := set(args.names) - set(known):
        parser.error(f"unknown workloads {sorted(unknown)}; there are {', '.join(known)}")
    seconds = "0.15" if args.sweep else args.seconds
    bench = Bench(args.program, args.peer, seconds, args.device, "f32" if on_cpu else "bf16")
    if args.sweep:
        cpu_table.sweep(bench)
    else:
        (cpu_table.table if on_cpu else gpu_table.table)(bench, args.names or known)


if __name__ == "__main__":
    main()
