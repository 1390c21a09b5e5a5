"""Starts ranks on this machine. WEFT_MPIRUN names Open MPI's mpirun, and WEFT_BIN the programs."""

import os
import re
import subprocess
import sys
from pathlib import Path

BIN = Path(os.environ["WEFT_BIN"])
MPIRUN = os.environ.get("WEFT_MPIRUN", "")
SKIPPED = 77

if not Path(MPIRUN).is_file():
    print("skipped: this build has no MPI")
    sys.exit(SKIPPED)

# Open MPI leaves memory unfreed at exit.
ENVIRONMENT = os.environ | {"OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": "detect_leaks=0"}
# Open MPI 4 then keeps its remarks to itself. Version 5 cannot, and sets them between rules.
ENVIRONMENT["OMPI_MCA_orte_execute_quiet"] = "1"
REMARK = re.compile(r"^-{70,}\n.*?^-{70,}\n\0?", re.MULTILINE | re.DOTALL)
ENVIRONMENT.pop("OMP_NUM_THREADS", None)
ON_THIS_MACHINE = ["--oversubscribe", "--allow-run-as-root", "--mca", "btl", "self,vader"]


def start(ranks, program, *args, options=()):
    """With no launcher if `ranks` is None."""
    launcher = [MPIRUN, *ON_THIS_MACHINE, *options, "-n", ranks] if ranks else []
    return subprocess.Popen(
        map(str, [*launcher, BIN / program, *args]),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=ENVIRONMENT,
        text=True,
    )


def finish(job):
    """The exit status and what the ranks printed. A job that hangs is ended, and fails the test."""
    with job:
        try:
            output, _ = job.communicate(timeout=300)
        finally:
            job.terminate()
    return job.returncode, REMARK.sub("", output)


def run(*args, **kwargs):
    return finish(start(*args, **kwargs))
