"""Runs Weft and each peer on the same workloads, and prints them side by side."""

import argparse
from pathlib import Path

import cpu_table
import decoding_table
import gpu_table
import sweeps
import whole_run
from measuring import Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help="workloads, or with --sweep, --ops and --decoding patterns; all by default",
    )
    parser.add_argument("--program", type=Path, required=True, help="weft-bench")
    parser.add_argument(
        "--peer",
        type=Path,
        action="append",
        required=True,
        help="an environment with PyTorch; the first has JAX too, and serves a GPU. "
        "For --decoding, one with CTranslate2",
    )
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--seconds", help="how long to time each run")
    many = parser.add_mutually_exclusive_group()
    many.add_argument("--sweep", action="store_true", help="softmax on many shapes instead")
    many.add_argument("--ops", action="store_true", help="every op instead")
    many.add_argument("--decoding", action="store_true", help="decoding beside CTranslate2 instead")
    many.add_argument(
        "--multi30k", type=Path, metavar="FOLDER", help="a whole run on that corpus instead"
    )
    parser.add_argument("--bf16", action="store_true", help="steps in bf16, on the CPU too")
    args = parser.parse_args()

    on_cpu = args.device == "cpu"
    if args.decoding:
        if not on_cpu:
            parser.error("--decoding runs only on the CPU")
        bench = Bench(args.program, args.peer, args.seconds or "0.25", args.device, "f32")
        decoding_table.table(bench, args.names)
        return
    seconds = args.seconds or ("0.15" if args.sweep else "0.03" if args.ops else "2")
    precision = "f32" if on_cpu and not args.bf16 else "bf16"
    bench = Bench(args.program, args.peer, seconds, args.device, precision)
    if args.multi30k:
        if not on_cpu:
            parser.error("--multi30k runs only on the CPU")
        whole_run.table(bench, args.multi30k)
        return
    if args.sweep or args.ops:
        known = sweeps.op_names(bench) if args.ops else sweeps.shape_names()
        names = sweeps.matching(known, args.names)
        if not names:
            parser.error(f"nothing matches {args.names}; a name is like {known[0]}")
        sweeps.sweep(bench, names)
        return
    known = list(cpu_table.TARGETS if on_cpu else gpu_table.TARGETS)
    if unknown := set(args.names) - set(known):
        parser.error(f"unknown workloads {sorted(unknown)}; there are {', '.join(known)}")
    if on_cpu and args.bf16:
        cpu_table.bf16_table(bench, args.names or cpu_table.ALSO_IN_BF16)
        return
    (cpu_table.table if on_cpu else gpu_table.table)(bench, args.names or known)


if __name__ == "__main__":
    main()
