"""The one way this package starts ONNX Runtime."""

import os
from typing import Any


def onnx_session(model: bytes) -> Any:
    """Return a session that runs on the calling thread, never spins, and sends nothing anywhere."""
    # Its official builds report to Microsoft unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # noqa: PLC0415 - costs 20 MB, and the default model does not need it

    onnxruntime.disable_telemetry_events()  # in case the user's program has loaded it already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
