"""The model families. Each fits on samples and hands back ONNX graphs."""
