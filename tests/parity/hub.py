"""The pretrained models that the comparisons use. A test that cannot get them is skipped."""

import sys
from pathlib import Path
from typing import NoReturn

GPT2, LLAMA = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"


def skip(reason: str) -> NoReturn:
    print(f"Skipped: {reason}")
    sys.exit(77)


try:
    import huggingface_hub
    import transformers
except ImportError as error:
    skip(str(error))

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def download(name: str) -> Path:
    files = ["*.json", "merges.txt", "model.safetensors"]
    try:
        folder = huggingface_hub.snapshot_download(
            name, allow_patterns=files, ignore_patterns="*/*"
        )
    except OSError as error:
        skip(f"{name} cannot be downloaded: {error}")
    return Path(folder)


FOLDERS = {name: download(name) for name in (GPT2, LLAMA)}
