"""Captioning and feature extraction on a Ray cluster."""

import os

# ONNX Runtime reports its use unless this is set before it is imported. A worker on another
# machine has none of the command's environment, and imports this package first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
