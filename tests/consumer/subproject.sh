#!/usr/bin/env bash
# Fetches the last commit from its git URL into an outside project that names no build type.
source "$(dirname "$0")/common.sh"
need git

# CMake's scan for modules would add flags of its own.
consume -DWEFT_URL="file://$root" -DWEFT_COMMIT="$(git -C "$root" rev-parse HEAD)" \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DWEFT_WERROR=ON -DCMAKE_CXX_SCAN_FOR_MODULES=OFF

[[ $(ctest --test-dir "$work/build" --show-only) == *"Total Tests: 0"* ]] || fail "Weft added tests"
cmake --install "$work/build" --prefix "$work/prefix"
[[ ! -e $work/prefix ]] || fail "Weft added install rules"
grep -qx 'CMAKE_BUILD_TYPE:STRING=' "$work/build/CMakeCache.txt" || fail "Weft set the build type"
command_for() { grep "\"command\".*$1" "$work/build/compile_commands.json"; }
[[ $(command_for consumer.dir/main.cpp) != *\ -[OWf]* ]] || fail "Weft changed its parent's flags"
[[ $(command_for cpu/softmax.cpp) == *\ -O3* ]] || fail "the kernels are not optimised"
