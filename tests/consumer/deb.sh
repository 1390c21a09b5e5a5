#!/usr/bin/env bash
# Unpacks the .deb, links a program to its shared library, and trains and translates with it.
source "$(dirname "$0")/common.sh"
need dpkg-deb

deb=$("$root/run" package)
depends=$(dpkg-deb --field "$deb" Depends)
for package in libdnnl libhwy libfmt-dev libspdlog libsentencepiece libpcre2 zlib1g libgomp libopenmpi; do
  [[ $depends == *$package* ]] || fail "$package is not among: $depends"
done
[[ $depends != *cud* ]] || fail "CUDA is among: $depends"
apt-get install --simulate "$deb" >/dev/null

dpkg-deb --extract "$deb" "$work/unpacked"
consume -DCMAKE_PREFIX_PATH="$work/unpacked/usr"
[[ $(ldd "$work/build/consumer") == *"$work"/unpacked/*libweft.so* ]] || fail "the library is not shared"
WEFT_BIN=$work/unpacked/usr/bin python3 "$root/tests/programs/test_programs.py" Nmt
