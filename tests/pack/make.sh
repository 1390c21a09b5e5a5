#!/usr/bin/env bash
# Packs the programs for a machine that has a GPU, NVIDIA's libraries and little else.
# Usage: make.sh BUILD_DIR [ARCHIVE]
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
archive=${2:-$1/weft-pack.tar.xz}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
pack=$work/weft-pack
mkdir -p "$pack"/{bin,lib/mpi,programs}

for program in weft-tests weft-bench weft-nmt weft-lm; do
  strip -o "$pack/programs/$program" "$1/bin/$program"
  cp "$source/tests/pack/launch.sh" "$pack/bin/$program"
done
# The C runtime has to be the machine's own. The C++ one is newer than most machines have.
ldd "$pack"/programs/* | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -vE '/lib(c|m|dl|rt|pthread)\.so' | xargs cp -t "$pack/lib"
find "$pack/lib" -maxdepth 1 \( -name 'libmpi*' -o -name 'libopen-*' \) -exec mv -t "$pack/lib/mpi" {} +
cp -r "$source/bench" "$source/tests/programs/multi30k.sh" "$source/tests/pack/run" "$pack"
XZ_OPT='-1 -T0' tar -cJf "$archive" -C "$work" weft-pack
echo "$archive"
