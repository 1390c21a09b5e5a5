#!/usr/bin/env bash
# Installs a build, moves it, and builds an outside program against it.
source "$(dirname "$0")/common.sh"

cmake --install "$build" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
consume -DCMAKE_PREFIX_PATH="$work/prefix"
"$work/prefix/bin/weft-nmt" --version
"$work/prefix/bin/weft-lm" --version

echo '#include <weft/weft.h>' | c++ -std=c++23 -I"$work/prefix/include" -xc++ -M - >"$work/headers"
if grep -E '/(fmt|spdlog|hwy|oneapi|nlohmann|Random123|dlpack)/|(intrin|omp|mpi|nccl|zlib)\.h|sentencepiece' "$work/headers"; then
  fail "<weft/weft.h> must not pull in those headers"
fi

# A project that can do without Weft goes on if something that Weft links is missing.
mkdir "$work/optional"
printf '%s\n' 'cmake_minimum_required(VERSION 4.4)' 'project(optional CXX)' \
  'find_package(weft QUIET)' 'message(STATUS "found: ${weft_FOUND}")' >"$work/optional/CMakeLists.txt"
for missing in ON OFF; do
  cmake -S "$work/optional" -B "$work/optional/build" -DCMAKE_PREFIX_PATH="$work/prefix" \
    -DCMAKE_DISABLE_FIND_PACKAGE_fmt=$missing | sed -n 's/^-- found: //p'
done | diff - <(printf '%s\n' 0 1)

# As the README has it, with none of the settings of ./run.
env -u CUDAARCHS -u CMAKE_GENERATOR cmake -S "$root" -B "$work/plain" >/dev/null
