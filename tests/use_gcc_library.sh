#!/usr/bin/env bash
# Prints the flag that gives clang the C++ library of `g++`. By itself it looks only in the system's
# folders, where the library may be older.
set -euo pipefail
echo "--gcc-install-dir=$(dirname "$(realpath "$(g++ -print-libgcc-file-name)")")"
