"""The peer's text handling, apart from PyTorch, whose fastest build has no SentencePiece.

Usage: subwords.py encode CORPUS_FOLDER WORK_FOLDER, or subwords.py decode WORK_FOLDER
"""

import json
import sys
from pathlib import Path

import sentencepiece


def encode(corpus: Path, work: Path) -> None:
    """Learns 8,000 pieces, and writes each file's ids to ids.json."""
    sentencepiece.SentencePieceTrainer.train(
        input=[corpus / "train.en", corpus / "train.de"],
        model_prefix=work / "subwords",
        model_type="bpe",
        vocab_size=8000,
        byte_fallback=True,
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(str(work / "subwords.model"))
    ids = {
        name: pieces.encode((corpus / name).read_text("utf-8").splitlines(), add_eos=True)
        for name in ("train.en", "train.de", "test2016.en")
    }
    (work / "ids.json").write_text(json.dumps(ids))


def decode(work: Path) -> None:
    pieces = sentencepiece.SentencePieceProcessor(str(work / "subwords.model"))
    print(*pieces.decode(json.loads((work / "translations.json").read_text())), sep="\n")


if __name__ == "__main__":
    folders = [Path(name) for name in sys.argv[2:]]
    encode(*folders) if sys.argv[1] == "encode" else decode(*folders)
