"""ONNX Runtime's QNN provider, which prepares graphs for the Hexagon NPU on an x86 host too."""

import functools
import importlib
from collections import Counter
from pathlib import Path
from typing import Any

from . import Refused

TARGET = "hexagon:qnn"
# On a host with no NPU, the provider asks for a chip to be named. This is SM8650.
SOC_MODEL = "57"


def version() -> str:
    plugin = importlib.import_module("onnxruntime_qnn")
    return f"{plugin.__version__} (QNN {plugin.build_and_package_info.qnn_version})"


@functools.cache
def runtime() -> tuple[Any, Any]:
    ort = importlib.import_module("onnxruntime")
    plugin = importlib.import_module("onnxruntime_qnn")
    ort.register_execution_provider_library(plugin.EP_NAME, plugin.get_library_path())
    return ort, plugin


def ask(model: Path) -> None:
    ort, plugin = runtime()
    devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.EP_NAME]
    # No context file is asked for: writing one fails on some models that load without it.
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    backend = {"backend_path": plugin.get_qnn_htp_path(), "soc_model": SOC_MODEL}
    # By default, the provider keeps the first and last (de)quantisation on the CPU by choice.
    backend["offload_graph_io_quantization"] = "0"
    options.add_provider_for_devices(devices, backend)
    try:
        session = ort.InferenceSession(str(model), options, enable_fallback=False)
    except Exception as error:
        raise Refused(str(error)) from error
    parts = session.get_provider_graph_assignment_info()
    on_host = [part for part in parts if part.ep_name != plugin.EP_NAME]
    if nodes := [node for part in on_host for node in part.get_nodes()]:
        counts = Counter(node.op_type for node in nodes).most_common()
        raise Refused("left on the CPU: " + ", ".join(f"{n} {kind}" for kind, n in counts))
