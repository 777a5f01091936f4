"""Calls the padded model on a short clip, and compares its answer with the original's."""

import numpy as np
import onnxruntime as ort

frames = np.random.default_rng(0).normal(size=(1, 20, 16)).astype(np.float32)
(expected,) = ort.InferenceSession("scorer.onnx").run(["scores"], {"frames": frames})

length = frames.shape[1]
padded = np.zeros((1, 64, 16), np.float32)
padded[:, :length] = frames
inputs = {"frames": padded, "time_length": np.array([length], np.int32)}
(scores,) = ort.InferenceSession("npu.onnx").run(["scores"], inputs)

np.testing.assert_allclose(scores, expected, atol=1e-5)
print("The two models agree.")
