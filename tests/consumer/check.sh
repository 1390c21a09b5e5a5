#!/usr/bin/env bash
# Installs a build, moves it, and builds an outside program against it. Usage: check.sh BUILD_DIR
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
cmake -S "$(dirname "$0")" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build "$work/build"
diff <("$work/build/consumer") <(echo "tensor(1.38629, shape=[], f32, cpu) 100")
"$work/prefix/bin/weft-nmt" --version

echo '#include <weft/weft.h>' | c++ -std=c++20 -I"$work/prefix/include" -xc++ -M - >"$work/headers"
if grep -E '/(fmt|spdlog|hwy|oneapi|nlohmann|Random123)/|intrin\.h|omp\.h|sentencepiece' "$work/headers"; then
  echo "<weft/weft.h> must not pull in those headers" >&2
  exit 1
fi
