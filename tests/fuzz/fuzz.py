"""Fuzzes the file readers under AddressSanitizer and UBSan, for WEFT_FUZZ_SECONDS each.

The arguments are the compiler's: include folders and libraries. An input that fails is left in the
current folder, beside the program `fuzz-readers` that replays it.
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Linked ahead of the library's own copies. With all of core, pools poison their free memory.
SOURCES = [
    "tests/fuzz/readers.cpp",
    *(f"nn/io/{name}.cpp" for name in ("safetensors", "npy", "elements", "file", "gzip", "json")),
    *(f"nn/data/{name}.cpp" for name in ("byte_bpe", "text", "utf8")),
    *(
        f"nn/language/{name}.cpp"
        for name in ("documents", "hugging_face_tokenizer", "text_splitter")
    ),
    *sorted(ROOT.glob("core/*.cpp")),
]
COMPILE = [
    *("clang++-22", "-std=c++23", "-O1", "-g1", "-DWEFT_SANITIZE", "-D_GLIBCXX_ASSERTIONS"),
    *("-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-o", "fuzz-readers"),
    "-Wl,--allow-multiple-definition",  # the library holds a whole folder in each object file
]
LIMITS = ["-max_len=12000", "-malloc_limit_mb=16", "-timeout=2"]
WORDS = [2**31, 2**32, 10**18 - 1, 2**63 - 1, 2**63, 2**64 - 1, "-1", "1e9", "0,", "null", "True"]
SHAPES = [((), 1), ((3,), 3), ((2, 1, 3), 6), ((0, 2), 0)]


def safetensors_seeds():
    types = {"F64": 8, "F32": 4, "BF16": 2, "U32": 4, "I16": 2, "U8": 1, "BOOL": 1, "F8_E4M3": 1}
    for dtype, width in types.items():
        for shape, count in SHAPES:
            size = count * width
            fields = {
                "__metadata__": {"format": "pt", "é": ""},
                "a": {"dtype": dtype, "shape": shape, "data_offsets": [0, size]},
                "b": {"dtype": "I8", "shape": [1], "data_offsets": [size, size + 1]},
            }
            header = json.dumps(fields).encode().ljust(256)
            yield struct.pack("<Q", len(header)) + header + bytes(range(size + 1))


def npy_seeds():
    for dtype in ("<f4", ">f8", "<f2", ">i2", "<u2", ">u4", "|i1", "|u1", "|b1"):
        for shape, count in SHAPES:
            for start, fortran in ((b"\1\0\x80\0", False), (b"\2\0\x80\0\0\0", True)):
                header = repr({"descr": dtype, "fortran_order": fortran, "shape": shape})
                data = bytes(range(count * int(dtype[2])))
                yield b"\x93NUMPY" + start + header.encode().ljust(0x80) + data


def tokenizer_seeds() -> Iterator[bytes]:
    tokens = [*"ab'sĠĊ1Ã©<end>", "ab", "Ġab", "11"]
    end = {"id": len(tokens), "content": "<end>", "normalized": False}
    split = {"type": "Split", "pattern": {"Regex": r"\p{N}{1,3}|\s+(?!\S)"}, "invert": False}
    steps = [split, {"type": "Digits", "individual_digits": False}, {"type": "ByteLevel"}]
    template = {
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "x"}}, {"Sequence": {}}],
        "special_tokens": {"x": {"ids": [1]}},
    }
    for merges in (["a b", "Ġ ab"], [["1", "1"]]):
        fields = {
            "added_tokens": [end],
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
            "post_processor": template,
            "model": {"vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges},
        }
        yield json.dumps(fields, ensure_ascii=False).encode()


def corpus_seeds() -> Iterator[bytes]:
    yield "\ufeffa\r\n\né".encode()
    yield b'{"text": "a\\n\\u00e9", "id": [1]}\n\n{"prompt": "a", "completion": "b"}\n'


def fuzz(reader, seeds):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as model:
        Path(model, "config.json").write_text('{"eos_token_id": 0}')
        for number, seed in enumerate(seeds):
            Path(folder, str(number)).write_bytes(seed)
        words = Path(folder, "words")
        words.write_text("".join(f'"{word}"\n' for word in WORDS))
        seconds = os.environ.get("WEFT_FUZZ_SECONDS", "20")
        flags = [f"-max_total_time={seconds}", f"-dict={words}", f"-artifact_prefix={reader}-"]
        run = subprocess.run(
            ["./fuzz-readers", *LIMITS, *flags, folder],
            env=os.environ | {"WEFT_READER": reader, "WEFT_FOLDER": model},
            stderr=subprocess.PIPE,
            errors="replace",
        )
    if run.returncode != 0:
        sys.exit(run.stderr[-10_000:])
    print(reader, *(line for line in run.stderr.splitlines() if "\tDONE " in line))


def has_libfuzzer():
    if not shutil.which(COMPILE[0]):
        return False
    runtimes = subprocess.check_output([COMPILE[0], "-print-resource-dir"], text=True).strip()
    return any(Path(runtimes).rglob("libclang_rt.fuzzer*"))


if __name__ == "__main__":
    if not has_libfuzzer():
        print("Skipped: this needs clang-22 and libclang-rt-22-dev.")
        sys.exit(77)
    library = subprocess.check_output([ROOT / "tests/use_gcc_library.sh"], text=True).strip()
    sources = [ROOT / source for source in SOURCES]
    subprocess.run([*COMPILE, library, *sources, *sys.argv[1:]], check=True)
    fuzz("safetensors", safetensors_seeds())
    fuzz("npy", npy_seeds())
    fuzz("tokenizer", tokenizer_seeds())
    fuzz("corpus", corpus_seeds())
