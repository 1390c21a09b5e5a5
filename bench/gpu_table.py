"""A GPU's workloads, in bf16, beside PyTorch in each of its modes."""

from measuring import Bench, print_table

MODES = ["eager", "compile", "graphs"]
COPY_TRAFFIC = 2 << 30  # bytes that the peer's limit-copy reads and writes
GPT_TOKENS = 32 * 1024

# What each workload aims at: a share of the copy bandwidth, ratios to PyTorch's modes, or a rate.
TARGETS: dict[str, dict[str, float]] = {
    **{
        f"{op}:16384x{classes}:1": {"copy": 0.9}
        for op in ("softmax", "ce")
        for classes in (4096, 32768, 131072)
    },
    "linear-ce-large": {"compile": 1.15},
    "nmt-tiny-512": {"graphs": 2},
    "nmt-base-512": {"eager": 2, "compile": 1.3},
    "gpt-124m-32": {"tokens/s": 550_000},
}


def row(bench: Bench, name: str, bytes_per_ms: float) -> list[str]:
    [ours] = bench.weft(name)
    theirs = {mode: bench.pytorch(bench.peers[0], mode, name)[0] for mode in MODES}
    ratios = {mode: timing.ms / ours.ms for mode, timing in theirs.items()}
    ratios["copy"] = ours.bytes / ours.ms / bytes_per_ms
    reached = ratios | {"tokens/s": 1000 * GPT_TOKENS / ours.ms}
    verdicts = [
        f"{against} {aim:g} {'met' if reached[against] >= aim else 'missed'}"
        for against, aim in TARGETS[name].items()
    ]
    memory = f"{ours.peak_mb} / {theirs['compile'].peak_mb}"
    return [
        name,
        f"{ours.ms:.4g}",
        *(f"{r:.2f}x" for r in ratios.values()),
        memory,
        ", ".join(verdicts),
    ]


def table(bench: Bench, names: list[str]) -> None:
    bytes_per_ms = COPY_TRAFFIC / bench.pytorch(bench.peers[0], "eager", "limit-copy")[0].ms
    rows = [row(bench, name, bytes_per_ms) for name in names]
    print(f"Copy: {bytes_per_ms / 1e6:.0f} GB/s\n")
    print_table(["workload", "Weft ms", *MODES, "copy", "MB, both", "target"], rows)
