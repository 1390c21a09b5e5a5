# For the scripts beside this one, which each take the build folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

need() { command -v "$1" >/dev/null || { echo "skipped: there is no $1" && exit 77; }; }
fail() { echo "$1" >&2 && exit 1; }

# consume CMAKE_OPTION...: builds the outside project in $work/build, and runs it.
consume() {
  cp -r "$here/project" "$work"
  cmake -S "$work/project" -B "$work/build" "$@"
  cmake --build "$work/build"
  diff <("$work/build/consumer") <(echo "tensor([0, 1, 1, 0], shape=[4], i64, cpu) 100")
  diff <("$work/build/ranks") <(echo "rank 0 of 1")
  [[ $(ldd "$work/build/consumer") != *libmpi* ]] || fail "weft::weft links MPI"
}

# test_build FOLDER CMAKE_OPTION...: builds Weft for the CPU there, and runs its suites.
test_build() {
  cmake -S "$root" -B "$@" -DWEFT_CUDA=OFF -DWEFT_WERROR=ON
  cmake --build "$1" --target weft-tests weft-nmt
  ctest --test-dir "$1" --output-on-failure --no-tests=error -R '^(core|autograd|nn|kernels-.*)$'
}
