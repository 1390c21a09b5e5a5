#!/usr/bin/env bash
# Builds and tests Weft with clang.
source "$(dirname "$0")/common.sh"
need clang++-19

test_build "$build/clang" -DCMAKE_CXX_COMPILER=clang++-19
