"""The losses in JAX. Usage: jax_workloads.py SECONDS NAME"""

import sys
from collections.abc import Callable

import jax
from jax import numpy as jnp
from timing import Run, report


def smoothed_loss(logits: jax.Array, labels: jax.Array) -> jax.Array:
    at_label = jnp.take_along_axis(logits, labels[:, None], -1)[:, 0]
    return (jax.nn.logsumexp(logits, -1) - 0.9 * at_label - 0.1 * logits.mean(-1)).mean()


def cross_entropy(rows: int, classes: int) -> Run:
    logits = jax.random.normal(jax.random.key(0), (rows, classes))
    labels = jax.random.randint(jax.random.key(1), (rows,), 0, classes)
    loss_and_gradient = jax.jit(jax.value_and_grad(smoothed_loss))
    return lambda: jax.block_until_ready(loss_and_gradient(logits, labels))


def dense_loss(logits: jax.Array, gold: jax.Array) -> jax.Array:
    return -(gold * jax.nn.log_softmax(logits)).sum(-1).mean()


def dense_gold() -> Run:
    logits = jax.random.normal(jax.random.key(0), (2048, 32000))
    gold = jax.nn.softmax(jax.random.normal(jax.random.key(1), logits.shape))
    loss_and_gradient = jax.jit(jax.value_and_grad(dense_loss))
    return lambda: jax.block_until_ready(loss_and_gradient(logits, gold))


WORKLOADS: dict[str, Callable[[], Run]] = {
    "ce-index": lambda: cross_entropy(2048, 32000),
    "ce-cached": lambda: cross_entropy(64, 8000),
    "ce-dense": dense_gold,
}

if __name__ == "__main__":
    seconds, name = sys.argv[1:]
    report(name, WORKLOADS[name](), float(seconds))
