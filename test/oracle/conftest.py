"""Tests that judge tensor-tidy by ONNX's own test data and by what ONNX Runtime computes."""

import os

# ONNX Runtime reads this when it is imported, and pytest loads this file before any test module.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
