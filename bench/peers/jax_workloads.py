"""The losses in JAX. Usage: jax_workloads.py NAME SECONDS"""

import sys

import jax
from jax import numpy as jnp
from timing import Run, report

SHAPES = {"ce-index": (2048, 32000), "ce-cached": (64, 8000)}


def smoothed_loss(logits: jax.Array, labels: jax.Array) -> jax.Array:
    at_label = jnp.take_along_axis(logits, labels[:, None], -1)[:, 0]
    return (jax.nn.logsumexp(logits, -1) - 0.9 * at_label - 0.1 * logits.mean(-1)).mean()


def cross_entropy(rows: int, classes: int) -> Run:
    logits = jax.random.normal(jax.random.key(0), (rows, classes))
    labels = jax.random.randint(jax.random.key(1), (rows,), 0, classes)
    loss_and_gradient = jax.jit(jax.value_and_grad(smoothed_loss))
    return lambda: jax.block_until_ready(loss_and_gradient(logits, labels))


if __name__ == "__main__":
    name, seconds = sys.argv[1:]
    report(name, cross_entropy(*SHAPES[name]), float(seconds))
