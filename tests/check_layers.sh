#!/usr/bin/env bash
# Each layer may include only itself and the layers before it, and only as <weft/LAYER/...>.
# Usage: check_layers.sh SOURCE_ROOT
set -euo pipefail
cd "$1"

status=0 allowed=
for layer in core device autograd ops nn; do
  allowed+=${allowed:+|}$layer
  if grep -rnE '^\s*#\s*include\s*("|<weft/)' "$layer" | grep -vE "include <weft/($allowed)/[^.]+\.h>"; then
    echo "$layer/ may include only <weft/($allowed)/...>" >&2
    status=1
  fi
done
exit $status
