"""Fails if docs/reference.md lacks a public name. Usage: check_reference.py SOURCE_ROOT

It reads the headers that weft.h names, relying on clang-format's layout: functions and types start
in the first column, and the members of an options struct in the third.
"""

import re
import sys
from pathlib import Path

# In public headers only because Weft's own layers share them.
INTERNAL = {
    "Access",
    "BasicAdamOptions",
    "GradientHooks",
    "SoftmaxNote",
    "before_each_replay",
    "check_history",
    "empty_for_each_run",
    "for_captures",
    "run_hooks",
    "versions_of",
    "where_equal",
}

TYPE = re.compile(r"^(?:struct|class|enum class|using) (\w+)(?: [{:=])", re.MULTILINE)
FUNCTION = re.compile(r"^(?!WEFT_)\w[\w:<>,&* ]*? (?!operator)(\w+)\(", re.MULTILINE)
OPTIONS = re.compile(r"^struct \w+Options \{\n(.*?)^\};", re.MULTILINE | re.DOTALL)
MEMBER = re.compile(r"^  \w[\w:<>* ]* (\w+)(?: =|\{)", re.MULTILINE)
DETAIL = re.compile(r"^namespace detail \{.*?^\}  // namespace detail", re.MULTILINE | re.DOTALL)


def public_names(header: Path) -> set[str]:
    text = DETAIL.sub("", header.read_text(encoding="utf-8"))
    names = TYPE.findall(text) + FUNCTION.findall(text)
    for body in OPTIONS.findall(text):
        names += MEMBER.findall(body)
    return set(names) - INTERNAL


def main() -> None:
    root = Path(sys.argv[1])
    page = (root / "docs/reference.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", page))))

    umbrella = (root / "weft.h").read_text(encoding="utf-8")
    headers = re.findall(r"^#include <weft/(.+)>", umbrella, re.MULTILINE)
    problems = []
    for header in headers:
        if missing := sorted(public_names(root / header) - documented):
            problems.append(f"docs/reference.md lacks {', '.join(missing)}, from {header}")
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
