"""Many short timings beside eager PyTorch, worst first. Compiling for each would take hours."""

import math
import subprocess
from fnmatch import fnmatch
from statistics import geometric_mean

from measuring import Bench

OP_SHAPES = ("16x48", "1000x2000")
LAYOUTS = ("packed", "transposed", "sliced")
CLOSE = 1.25  # a ratio that noise could have put on either side of 1
EXTRA_ROUNDS = 2


def shape_names() -> list[str]:
    """Each width, with few and many rows, as the first, the middle and the last axis."""
    names = []
    for width in (2, 3, 8, 18, 33, 100, 1000, 4095, 32000, 250000):
        for side in (2, max(5, round((4e6 / width) ** 0.5))):
            rows = side * side
            shapes = [f"{width}x{rows}:0", f"{side}x{width}x{side}:1", f"{rows}x{width}:1"]
            names += [f"{op}:{shape}" for op in ("softmax", "ce") for shape in shapes]
    return names


def op_names(bench: Bench) -> list[str]:
    ops = subprocess.check_output([bench.program, "--list-ops"], text=True).split()
    return [f"{op}:{shape}:{layout}" for shape in OP_SHAPES for layout in LAYOUTS for op in ops]


def matching(names: list[str], patterns: list[str]) -> list[str]:
    return [name for name in names if not patterns or any(fnmatch(name, p) for p in patterns)]


def sweep(bench: Bench, names: list[str]) -> None:
    """Each side's best time counts, and Weft gets as many tries as all the peers together."""
    ours, theirs = dict.fromkeys(names, math.inf), dict.fromkeys(names, math.inf)

    def ratio(name: str) -> float:
        return theirs[name] / ours[name]

    open_names = names
    for _ in range(1 + EXTRA_ROUNDS):
        for prefix in bench.peers if open_names else []:
            timings = bench.weft(*open_names), bench.pytorch(prefix, "eager", *open_names)
            for name, our, their in zip(open_names, *timings, strict=True):
                ours[name], theirs[name] = min(ours[name], our.ms), min(theirs[name], their.ms)
        open_names = [name for name in open_names if ratio(name) < CLOSE]

    for name in sorted(names, key=ratio):
        print(f"{name:<46}{ours[name]:>10.4g} ms{ratio(name):>8.2f}x")
    slower = sum(ratio(name) < 1 for name in names)
    mean = geometric_mean(map(ratio, names))
    print(f"{slower} of {len(names)} are slower; geometric mean {mean:.2f}x")
