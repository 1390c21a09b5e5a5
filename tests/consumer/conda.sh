#!/usr/bin/env bash
# Builds and tests Weft with conda-forge's current compiler and libraries.
source "$(dirname "$0")/common.sh"
need micromamba

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/weft/current-libraries
[[ -d $prefix ]] || micromamba create -q -y -p "$prefix" --override-channels -c conda-forge \
  'gxx>=16' onednn libhwy fmt 'spdlog>=1.17' libsentencepiece pcre2 zlib
# The libraries that are only headers stay the system's. This is the build without MPI, too.
test_build "$build/conda" -DCMAKE_CXX_COMPILER="$prefix/bin/c++" -DCMAKE_PREFIX_PATH="$prefix" \
  -DCMAKE_CXX_FLAGS="-idirafter /usr/include" -DWEFT_MPI=OFF
for library in dnnl hwy fmt spdlog; do
  [[ $(ldd "$build/conda/bin/weft-nmt") == *"$prefix/lib/lib$library.so"* ]] || fail "$library is not conda-forge's"
done
