"""Networks while they train, their optimizer, and their way out as ONNX."""
