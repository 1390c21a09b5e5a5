#!/usr/bin/env bash
# Packs a build, and runs it from elsewhere on the packed libraries. Usage: check.sh BUILD_DIR
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tar -xf "$("$(dirname "$0")/make.sh" "$1" "$work/pack.tar.xz")" -C "$work"
WEFT_DEVICE=cpu LD_DEBUG=libs LD_DEBUG_OUTPUT=$work/loaded \
  "$work/weft-pack/run" test --test-case="*worked values"
grep -q "calling init: $work/weft-pack/lib/libdnnl" "$work"/loaded.*
LD_DEBUG=libs LD_DEBUG_OUTPUT=$work/trainer "$work/weft-pack/bin/weft-nmt" --version
if grep -h "calling init: .*libmpi" "$work"/trainer.* | grep -vF "$work"; then
  echo "the trainer needs the machine's MPI" >&2
  exit 1
fi
