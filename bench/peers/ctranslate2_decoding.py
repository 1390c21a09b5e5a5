"""The twins of decoding.cpp's workloads. It imports little, since its start-up is timed.

usage: ctranslate2_decoding.py TASK_FILE SECONDS THREADS, where the file holds a line of
`weft-bench --describe`, and the threads are those of a worker.
With no arguments it reports what Python costs without CTranslate2.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from timing import median_ms, peak_resident_mb

Task = dict[str, Any]
Sentences = list[list[str]]
Decode = Callable[[Sentences], Sentences]
Figures = dict[str, float]


def token_of(number: int) -> str:
    """CTranslate2 takes only strings."""
    return str(number)


def model_folder(task: Task) -> str:
    return f"{task['folder']}/ctranslate2-{task['precision']}"


def now_ms() -> float:
    return 1000 * time.monotonic()


def load(task: Task) -> Decode:
    import ctranslate2  # type: ignore[import-not-found]

    generates = task["kind"] == "generate"
    model = (ctranslate2.Generator if generates else ctranslate2.Translator)(
        model_folder(task),
        compute_type="int8" if task["precision"] == "int8" else "float32",
        inter_threads=task["workers"],
        intra_threads=task["threads"],
        max_queued_batches=-1,
    )
    length = task["target"]

    def generate(prompts: Sentences) -> Sentences:
        results = model.generate_batch(
            prompts, max_length=length, min_length=length, include_prompt_in_result=False
        )
        return [result.sequences[0] for result in results]

    def translate(sources: Sentences) -> Sentences:
        results = model.translate_batch(
            sources, beam_size=task["beam"], min_decoding_length=length, max_decoding_length=length
        )
        return [result.hypotheses[0] for result in results]

    return generate if generates else translate


def latencies_ms(decode: Decode, sources: Sentences, seconds: float) -> list[float]:
    """In order of size. Each caller sends its sentence again and again, and at least once."""
    from concurrent.futures import ThreadPoolExecutor

    deadline = now_ms() + 1000 * seconds

    def call(source: list[str]) -> list[float]:
        times: list[float] = []
        while not times or now_ms() < deadline:
            started = now_ms()
            decode([source])
            times.append(now_ms() - started)
        return times

    with ThreadPoolExecutor(len(sources)) as callers:
        return sorted(ms for times in callers.map(call, sources) for ms in times)


def time_serving(decode: Decode, sources: Sentences, seconds: float) -> Figures:
    latencies_ms(decode, sources, 0)
    started = now_ms()
    times = latencies_ms(decode, sources, seconds)
    return {
        "ms": times[len(times) // 2],
        "p99_ms": times[len(times) * 99 // 100],
        "sentences_per_s": 1000 * len(times) / (now_ms() - started),
        "requests": len(times),
    }


def time_batches(decode: Decode, inputs: Sentences, target: int, seconds: float) -> Figures:
    ms = median_ms(lambda: decode(inputs), seconds, 1)
    return {"ms": ms, "tokens_per_s": 1000 * len(inputs) * target / ms}


def time_task(task: Task, seconds: float) -> dict[str, object]:
    decode = load(task)
    inputs = [list(map(token_of, ids)) for ids in task["inputs"]]
    serves = task["kind"] == "serve"
    written = decode(inputs[:1] if serves else inputs)
    first_done_at = now_ms()
    if serves:
        figures = time_serving(decode, inputs, seconds)
    else:
        figures = time_batches(decode, inputs, task["target"], seconds)
    ids = [list(map(int, tokens)) for tokens in written]
    return {"name": task["name"], **figures, "first_done_at": first_done_at, "ids": ids}


def main() -> None:
    line: dict[str, object] = {"name": "python", "ms": 0, "first_done_at": now_ms()}
    if len(sys.argv) > 1:
        with open(sys.argv[1]) as file:  # noqa: PTH123 (pathlib is slow to import)
            line = time_task(dict(json.load(file), threads=int(sys.argv[3])), float(sys.argv[2]))
    print(json.dumps({**line, "peak_mb": peak_resident_mb()}))


if __name__ == "__main__":
    main()
