"""Turn what a user types for a device into one that works."""

import logging
import warnings
from functools import cache

from scenecap.errors import ModelError, quoted

log = logging.getLogger(__name__)


def _failure(name: str) -> str | None:
    """Why the device cannot compute. PyTorch lists a GPU even if its build has no code for it."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(2, 2, device=name)
            (ones @ ones).sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).partition("\n")[0].partition(". ")[0]
    return None


@cache
def find_device(name: str) -> str:
    """A device that works. "auto" is CUDA where PyTorch can compute on it, else the CPU."""
    if name == "cpu":
        return name
    import torch

    if name != "auto":
        if failure := _failure(name):
            raise ModelError(f"device {quoted(name)} is not available here ({failure}); try cpu")
        return "cpu" if torch.device(name).type == "cpu" else name
    if not torch.cuda.is_available():
        return "cpu"
    if failure := _failure("cuda"):
        log.warning(
            "Using the CPU, as PyTorch %s cannot run on this GPU (%s). "
            "An older card needs a PyTorch built for an older CUDA.",
            torch.__version__,
            failure,
        )
    return "cpu" if failure else "cuda"
