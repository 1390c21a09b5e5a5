#!/usr/bin/env bash
# Starts the packed program of this script's name, with the packed libraries. PyTorch's copies of
# cuBLASLt and cuDNN serve where the machine has no others.
set -euo pipefail
pack=$(cd "$(dirname "$0")/.." && pwd)
shopt -s nullglob
folders=("$pack/lib" "$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"/nvidia/*/lib)
LD_LIBRARY_PATH=$(IFS=:; echo "${folders[*]}")${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
  exec "$pack/programs/$(basename "$0")" "$@"
