#!/usr/bin/env bash
# Builds and tests Weft with clang.
source "$(dirname "$0")/common.sh"
need clang++-22

# doctest 2.4.9 includes <ciso646>, which says with #warning that it is obsolete.
test_build "$build/clang" -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_CXX_FLAGS="$("$root/tests/use_gcc_library.sh") -Wno-error=#warnings"
