"""Turn what a user types for a device into one that works."""

import ctypes
import logging
import sys
import warnings
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from scenecap.errors import ModelError, quoted
from scenecap.files.writing import cache_home
from scenecap.runtime.threads import import_torch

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


def _has_nvidia_gpu() -> bool:
    """Asks the driver, which is far quicker than importing PyTorch."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)


def _mention_gpu() -> None:
    note = cache_home() / "gpu-mentioned"
    with suppress(OSError):
        if note.exists():
            return
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
    log.warning("Using the CPU. To use this machine's NVIDIA GPU: pip install 'scenecap[torch]'")


@cache
def find_device(name: str) -> str:
    """A device that works. "auto" is CUDA where PyTorch can compute on it, else the CPU."""
    if name == "cpu":
        return name
    if name == "auto":
        if not (find_spec("torch") and find_spec("transformers")):
            if _has_nvidia_gpu():
                _mention_gpu()
            return "cpu"
        # /dev/kfd is an AMD GPU, which PyTorch's ROCm build calls CUDA too. /dev/dxg is any in WSL.
        others = any(Path("/dev", own).exists() for own in ("kfd", "dxg"))
        if not ("torch" in sys.modules or others or _has_nvidia_gpu()):
            return "cpu"
    import_torch(f"device {quoted(name)}", "transformers")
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
