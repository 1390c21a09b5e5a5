"""Makes an English-German corpus from gettext catalogues. Usage: make_corpus.py FROM_DIR TO_DIR"""

import gettext
import hashlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

HELD_OUT = 500  # pairs for validation, and as many for the test
MIN_WORDS, MAX_WORDS = 2, 40


def messages(catalogue: Path) -> Iterator[tuple[str, str]]:
    with catalogue.open("rb") as file:
        entries: dict[object, str] = vars(gettext.GNUTranslations(file))["_catalog"]
    for key, translation in entries.items():
        if isinstance(key, str) and key:  # plural forms have tuples for keys
            yield key.rpartition("\x04")[2], translation


def cleaned(text: str) -> str:
    """Without the marks of keyboard shortcuts, and on one line."""
    return " ".join(re.sub("[~_]", "", text).split())


def collect_pairs(root: Path) -> list[tuple[str, str]]:
    """One pair for each English string, so that no source is in two parts."""
    pairs: dict[str, tuple[str, str]] = {}
    for catalogue in sorted(root.rglob("*.mo")):
        for message in messages(catalogue):
            english, german = map(cleaned, message)
            if german and english != german and MIN_WORDS <= len(english.split()) <= MAX_WORDS:
                # Strings that differ only in case or punctuation count as one.
                pairs.setdefault(re.sub(r"\W", "", english).casefold(), (english, german))
    return sorted(pairs.values(), key=lambda pair: hashlib.sha256(pair[0].encode()).digest())


def main() -> None:
    source, destination = map(Path, sys.argv[1:])
    pairs = collect_pairs(source)
    if len(pairs) < 4 * HELD_OUT:
        sys.exit(f"the catalogues in {source} hold only {len(pairs)} usable pairs")
    parts = {
        "test": pairs[:HELD_OUT],
        "valid": pairs[HELD_OUT : 2 * HELD_OUT],
        "train": pairs[2 * HELD_OUT :],
    }
    destination.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        for side, language in enumerate(("en", "de")):
            text = "".join(f"{pair[side]}\n" for pair in part)
            (destination / f"{name}.{language}").write_text(text, encoding="utf-8")
    print(", ".join(f"{len(part)} {name} pairs" for name, part in parts.items()), file=sys.stderr)


if __name__ == "__main__":
    main()
