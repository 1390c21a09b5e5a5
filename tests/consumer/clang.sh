#!/usr/bin/env bash
# Builds and tests Weft with clang.
source "$(dirname "$0")/common.sh"
need clang++-19

# libstdc++ 12's own stable_sort trips that warning.
test_build "$build/clang" -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS=-Wno-deprecated-declarations
