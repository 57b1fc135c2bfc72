"""From a checkpoint to static int8 ONNX."""
