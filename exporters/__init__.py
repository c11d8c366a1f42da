"""Models written as JSON, msgpack, Python, C and ONNX."""
