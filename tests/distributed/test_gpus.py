"""Runs sums.cpp on two GPUs, through NCCL."""

import sys

from launching import run

status, output = run(2, "weft-ranks-tests", options=["-x", "WEFT_DEVICE=cuda"])
print(output)
sys.exit(status)
