"""Counts how often a call in a loop is traced and compiled, after a first trip to warm up."""

import functools
from collections import Counter
from typing import Any

from .frameworks import load_jax, load_tensorflow

TRIPS = 3
# Run afresh for each call, so that no call finds what another has compiled.
DEFINITIONS = """
def f(x, scale=2.0):
    traced()
    return (x * scale)[0]

def body(carry, item):
    return carry + f(item[None]), item

def nested():
    def inner(x):
        return f(x)
    return inner

class Model:
    def apply(self, x):
        return f(x)

model = Model()
"""
JAX_DEFINITIONS = """
lax, step = jax.lax, lambda _, c: c + f(x)
jitted, static = jax.jit(f), jax.jit(f, static_argnums=1)
outer = jax.jit(lambda x: jax.jit(lambda y: f(y))(x) + lax.map(lambda y: f(y), x[None]))
"""
JAX_CALLS = [
    "jitted(x)",
    "jitted(x, k)",
    "jitted(x[:k])",
    "static(x, k)",
    "static(x, k > 0)",
    "outer(x)",
    "jax.jit(f)(x)",
    "jax.jit(f, static_argnums=1)(x, 2)",
    "jax.jit(jitted)(x)",
    "jax.jit(lambda x: f(x))(x)",
    "jax.jit(nested())(x)",
    "jax.jit(partial(f, scale=3.0))(x)",
    "partial(jax.jit, static_argnums=1)(f)(x, 2)",
    "jax.jit(model.apply)(x)",
    "jax.jit(Model().apply)(x)",
    "jax.jit(jax.grad(f))(x)",
    "jax.jit(jax.vmap(f))(x[None])",
    "jax.pmap(f)(x[None])",
    "jax.pmap(lambda x: f(x))(x[None])",
    "jax.grad(f)(x)",
    "jax.grad(lambda x: f(x))(x)",
    "jax.vmap(lambda x: f(x))(x[None])",
    "jax.grad(jitted)(x)",
    "jax.vmap(jitted)(x[None])",
    "lax.map(f, x[None])",
    "lax.map(lambda x: f(x), x[None])",
    "lax.scan(body, 0.0, x)",
    "lax.scan(lambda c, v: body(c, v), 0.0, x)",
    "lax.scan(partial(body), 0.0, x)",
    "lax.cond(x[0] > 0, f, f, x)",
    "lax.cond(x[0] > 0, lambda: f(x), lambda: -f(x))",
    "lax.switch(k, [lambda: f(x), lambda: -f(x)])",
    "lax.while_loop(lambda c: c < 9, lambda c: c + f(x), 0.0)",
    "lax.fori_loop(0, 3, lambda _, c: c + f(x), 0.0)",
    "lax.fori_loop(0, 3, step, 0.0)",
    "lax.associative_scan(lambda a, b: a + b, x)",
]
TENSORFLOW_DEFINITIONS = "staged, relaxed = tf.function(f), tf.function(f, reduce_retracing=True)\n"
TENSORFLOW_CALLS = [
    "staged(x)",
    "staged(x, k)",
    "staged(x, k / 2)",
    "staged(x, k > 0)",
    "relaxed(x, k)",
    "staged(x, tf.constant(k, tf.float32))",
    "staged(x[:k])",
    "tf.function(f)(x)",
    "tf.function(lambda x: f(x))(x)",
    "tf.function(model.apply)(x)",
]


def count(counts: Counter[str], definitions: str, call: str, names: dict[str, Any]) -> None:
    names = names | {"partial": functools.partial, "traced": lambda: counts.update(["traces"])}
    exec(DEFINITIONS + definitions, names)
    for names["k"] in range(1, TRIPS + 2):
        eval(call, names)
        if names["k"] == 1:
            counts.clear()


def report() -> None:
    counts: Counter[str] = Counter()

    def listen(event: str, *_: object, **__: object) -> None:
        counts["compilations"] += event.endswith("backend_compile_duration")

    jax = load_jax()
    jax.monitoring.register_event_duration_secs_listener(listen)
    print(f"jax {jax.__version__}: compilations in {TRIPS} more trips, whose number is `k`")
    for call in JAX_CALLS:
        count(counts, JAX_DEFINITIONS, call, {"jax": jax, "x": jax.numpy.ones(8)})
        print(f"  {counts['compilations']}  {call}")
    tf = load_tensorflow()
    print(f"tensorflow {tf.__version__}: traces in {TRIPS} more trips")
    for call in TENSORFLOW_CALLS:
        count(counts, TENSORFLOW_DEFINITIONS, call, {"tf": tf, "x": tf.ones(8)})
        print(f"  {counts['traces']}  {call}")
