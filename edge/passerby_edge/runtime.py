"""Opens ONNX networks: one thread, no spinning, no telemetry."""

import os
from collections.abc import Sequence
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported

import onnxruntime

WEIGHTS = Path(__file__).parent / "weights"


def open_network(path: Path, providers: Sequence[str] = ()) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, [*providers, "CPUExecutionProvider"])
