#!/usr/bin/env bash
# Starts the packed program of this script's name, with the packed libraries. PyTorch's copies of
# cuBLASLt, cuDNN and NCCL serve where the machine has no others.
set -euo pipefail
pack=$(cd "$(dirname "$0")/.." && pwd)
shopt -s nullglob
folders=("$pack/lib" "$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"/nvidia/*/lib)
# The packed MPI only lets a trainer load. Under mpirun it needs that mpirun's own.
[[ -n ${OMPI_COMM_WORLD_SIZE:-} ]] || folders+=("$pack/lib/mpi")
LD_LIBRARY_PATH=$(IFS=:; echo "${folders[*]}")${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
  exec "$pack/programs/$(basename "$0")" "$@"
