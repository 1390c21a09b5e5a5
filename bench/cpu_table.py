"""The CPU's workloads beside the fastest PyTorch."""

from dataclasses import replace
from pathlib import Path
from statistics import median

from measuring import Bench, Timing, print_table, take_turns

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
    "gpt-char": 2,
    "gpt-124m": 2,
    "fnn-lm": 2,
    "lstm-lm": 2,
    "gru-tagger": 1.5,
    "masked-lm": 1.5,
    "conv-nmt": 1.5,
}
ALSO_IN_JAX = {"ce-index", "ce-cached", "ce-dense"}
ALSO_IN_BF16 = ["nmt-tiny", "nmt-base", "gpt-char"]
EAGER_ONLY = {"chain"}  # it measures the cost of an op itself


def middle(timings: list[Timing]) -> float:
    return median(timing.ms for timing in timings)


def fastest_peer(bench: Bench, name: str) -> tuple[Path, str]:
    modes = ["eager"] if name in EAGER_ONLY else ["eager", "compile"]
    peers = [(prefix, mode) for prefix in bench.peers for mode in modes]
    return min(peers, key=lambda peer: bench.pytorch(*peer, name)[0].ms)


def row(bench: Bench, name: str, flops_per_ms: float) -> list[str]:
    best = fastest_peer(bench, name)
    copies, ours, theirs, jax = take_turns(
        lambda: bench.weft("limit-copy"),
        lambda: bench.weft(name),
        lambda: bench.pytorch(*best, name),
        lambda: [bench.jax(name)] if name in ALSO_IN_JAX else [],
    )
    ms, ratio = middle(ours), middle(theirs) / middle(ours)
    floor = ours[0].flops / flops_per_ms + ours[0].bytes / copies[0].bytes * middle(copies)
    verdict = "met" if ratio >= TARGETS[name] else "at floor" if ms <= 1.2 * floor else "missed"
    return [
        name,
        f"{ms:.4g}",
        f"{middle(theirs):.4g}",
        f"{ratio:.2f}x",
        f"{floor:.3g}" if floor else "",
        f"{TARGETS[name]}x {verdict}",
        f"{middle(jax) / ms:.1f}x" if jax else "",
        f"{ours[0].peak_mb} / {theirs[0].peak_mb}",
        theirs[0].label,
    ]


def table(bench: Bench, names: list[str]) -> None:
    flops_per_ms = max(t.flops / t.ms for t in bench.weft("limit-multiply-add", "limit-matmul"))
    rows = [row(bench, name, flops_per_ms) for name in names]
    print(f"Peak: {flops_per_ms / 1e6:.0f} GFLOP/s\n")
    columns = ["workload", "Weft ms", "peer ms", "ratio", "floor ms", "target", "to JAX"]
    print_table([*columns, "MB, both", "fastest PyTorch"], rows)


def bf16_row(bench: Bench, name: str) -> list[str]:
    best = fastest_peer(bench, name)
    ours, in_f32, theirs = take_turns(
        lambda: bench.weft(name),
        lambda: replace(bench, precision="f32").weft(name),
        lambda: bench.pytorch(*best, name),
    )
    ms = middle(ours)
    ratios = [f"{middle(other) / ms:.2f}x" for other in (in_f32, theirs)]
    return [name, f"{ms:.4g}", *ratios, f"{ours[0].peak_mb} / {theirs[0].peak_mb}", theirs[0].label]


def bf16_table(bench: Bench, names: list[str]) -> None:
    columns = ["workload", "bf16 ms", "to Weft's f32", "to autocast", "MB, both", "fastest PyTorch"]
    print_table(columns, [bf16_row(bench, name) for name in names])
