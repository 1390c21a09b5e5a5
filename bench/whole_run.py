"""Multi30k from raw text to translations, by weft-nmt and by the faster PyTorch build."""

import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from measuring import PEER_SCRIPTS, Bench, peer_environment, print_table

EPOCHS = "12"


def run(*command: str | Path, text: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    return subprocess.run(command, input=text, env=env, stdout=subprocess.PIPE, check=True).stdout


def by_weft(nmt: Path, precision: str, corpus: Path, work: Path) -> bytes:
    files = {"src": "train.en", "tgt": "train.de", "valid-src": "val.en", "valid-tgt": "val.de"}
    flags = [f"--{flag}={corpus / name}" for flag, name in files.items()]
    run(nmt, "train", *flags, "--epochs", EPOCHS, "--precision", precision, "--model", work)
    source = (corpus / "test2016.en").read_bytes()
    return run(nmt, "translate", "--model", work, "--beam", "1", text=source)


def by_peer(bench: Bench, prefix: Path, corpus: Path, work: Path) -> bytes:
    subwords = [bench.peers[0] / "bin/python3", PEER_SCRIPTS / "subwords.py"]
    run(*subwords, "encode", corpus, work)
    trainer = [prefix / "bin/python3", PEER_SCRIPTS / "torch_translator.py"]
    run(*trainer, work, EPOCHS, env=peer_environment(prefix))
    return run(*subwords, "decode", work)


def table(bench: Bench, corpus: Path) -> None:
    """The peer runs eagerly and in f32, since every batch has a shape of its own."""
    nmt = bench.program.with_name("weft-nmt")
    in_f32 = replace(bench, precision="f32")
    prefix = min(bench.peers, key=lambda peer: in_f32.pytorch(peer, "eager", "nmt-tiny")[0].ms)
    sides = {f"PyTorch, {prefix.name}": partial(by_peer, bench, prefix)}
    for precision in ("f32", bench.precision):
        sides[f"Weft, {precision}"] = partial(by_weft, nmt, precision)
    rows = []
    for name, side in sides.items():
        with tempfile.TemporaryDirectory() as work:
            start = time.monotonic()
            translations = side(corpus, Path(work))
            seconds = time.monotonic() - start
        bleu = run(nmt, "bleu", corpus / "test2016.de", text=translations).split()[2].decode()
        rows.append([name, f"{seconds:.0f}", bleu])
    print_table(["run", "seconds", "test2016 BLEU"], rows)
