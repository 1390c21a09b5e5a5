"""Joins a Markdown page's C++ blocks into a header. Usage: extract.py PAGE HEADER

The first block holds the includes. The others go into an unnamed namespace, so that the compiler
reports any function that is never called.
"""

import re
import sys
from pathlib import Path


def blocks_of(page: Path) -> list[str]:
    """Each with a #line, so that errors point into the page."""
    text = page.read_text(encoding="utf-8")
    blocks = []
    for match in re.finditer(r"^```cpp\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, match.start(1)) + 1
        blocks.append(f'#line {line} "{page}"\n{match[1]}')
    return blocks


def main() -> None:
    page, header = map(Path, sys.argv[1:])
    includes, *rest = blocks_of(page)
    code = "\n".join(["#pragma once", includes, "namespace {", *rest, "}  // namespace\n"])
    # Writing the same text again would cost a rebuild.
    if not header.exists() or header.read_text(encoding="utf-8") != code:
        header.write_text(code, encoding="utf-8")


if __name__ == "__main__":
    main()
