"""Times a peer's workload the way that weft-bench times ours."""

import json
import time
from collections.abc import Callable

Run = Callable[[], object]


def median_ms(run: Run, seconds: float, min_runs: int) -> float:
    times: list[float] = []
    total = 0.0
    while total < seconds or len(times) < min_runs:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
        total += times[-1]
    return 1000 * sorted(times)[len(times) // 2]


def peak_resident_mb() -> int:
    """getrusage would give the parent's size, if that is more."""
    with open("/proc/self/status") as status:  # noqa: PTH123 (pathlib is slow to import)
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM:")) // 1024


def report(
    name: str,
    run: Run,
    seconds: float,
    together: int = 1,
    peak: Callable[[], int] = peak_resident_mb,
) -> None:
    """`run` does the workload `together` times."""
    run()  # may compile
    median_ms(run, seconds / 4, 2)
    ms = median_ms(run, seconds, 5) / together
    peak_mb = peak()
    print(json.dumps({"name": name, "ms": ms, "peak_mb": peak_mb}))
