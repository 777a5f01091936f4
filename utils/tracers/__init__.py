"""Asks JAX's tracer and TensorFlow's XLA compiler what they refuse. It needs no accelerator."""
