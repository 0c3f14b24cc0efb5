"""Turn what a user types for a device into one that works."""

import torch

from scenecap.errors import ModelError, quoted


def find_device(name: str) -> str:
    """A device that works. "auto" is CUDA where there is one, else the CPU."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"device {quoted(name)} is not available here; try cpu") from error
    return "cpu" if device.type == "cpu" else name
