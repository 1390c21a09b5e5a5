#!/usr/bin/env bash
# Builds and tests Weft with clang.
source "$(dirname "$0")/common.sh"
need clang++-22

test_build "$build/clang" -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_CXX_FLAGS="$("$root/tests/use_gcc_library.sh")"
