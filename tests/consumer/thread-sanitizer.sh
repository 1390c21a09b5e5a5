#!/usr/bin/env bash
# Runs the Translator's tests under ThreadSanitizer. It takes clang, whose Archer tells the
# sanitizer of OpenMP's barriers.
source "$(dirname "$0")/common.sh"
need clang++-22

cmake -S "$root" -B "$build/thread-sanitizer" -DCMAKE_CXX_COMPILER=clang++-22 -DWEFT_CUDA=OFF \
  -DWEFT_MPI=OFF -DWEFT_BUILD_PROGRAMS=OFF -DWEFT_INSTALL=OFF -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_FLAGS="-fsanitize=thread -g1 -DHWY_COMPILE_ONLY_STATIC $("$root/tests/use_gcc_library.sh")"
cmake --build "$build/thread-sanitizer" --target weft-service-tests
export OMP_TOOL_LIBRARIES
OMP_TOOL_LIBRARIES=$(clang++-22 -print-resource-dir)/../../libarcher.so
TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1" OMP_WAIT_POLICY=passive \
  "$build/thread-sanitizer/bin/weft-service-tests"
