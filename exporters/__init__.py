"""Models written as JSON, msgpack, Python, JavaScript, SQL, C and ONNX."""
