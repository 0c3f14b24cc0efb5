"""What models run on: downloads, ONNX sessions, devices and progress."""
