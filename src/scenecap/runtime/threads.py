"""How many threads the models compute with."""

import os
import re
import sys

from scenecap.errors import require

_limit: tuple[int, bool] | None = None
"""The last count given to the libraries, and whether it was asked for."""


def thread_count(asked: int | None = None) -> int:
    """The number asked for, else OMP_NUM_THREADS, else the cores; never more than may be used.

    What may be used is set by the process's CPU affinity and by a container's CPU limit.
    """
    from joblib import cpu_count

    if asked is not None and (not isinstance(asked, int) or asked < 1):
        raise ValueError("threads must be a whole number above 0")
    # OpenMP takes a list, whose first number is for the outermost level.
    setting = re.match(r"\s*(\d+)", os.environ.get("OMP_NUM_THREADS", ""))
    wanted = asked or (setting and int(setting[1]))
    return int(min(wanted, cpu_count()) if wanted else cpu_count(only_physical_cores=True))


def _hold_torch() -> None:
    if _limit and (torch := sys.modules.get("torch")):
        count, asked = _limit
        if asked or torch.get_num_threads() > count:
            torch.set_num_threads(count)


def limit_threads(asked: int | None = None) -> int:
    """Hold PyTorch and NumPy to `thread_count(asked)`, in the whole process, and return it.

    Unless a number is asked for, a library that already has fewer threads keeps them.
    """
    from threadpoolctl import ThreadpoolController

    global _limit
    count = thread_count(asked)
    _limit = count, bool(asked)
    _hold_torch()
    for blas in ThreadpoolController().select(user_api="blas").lib_controllers:
        if asked or blas.num_threads > count:
            blas.set_num_threads(count)
    return count


def current_threads() -> int:
    """The count that this process is held to, also by a caller who has set PyTorch's."""
    if torch := sys.modules.get("torch"):
        return int(torch.get_num_threads())
    return _limit[0] if _limit else thread_count()


def import_torch(purpose: str, *others: str) -> None:
    """Import PyTorch under any limit set so far, or say that `purpose` needs its extra."""
    require("torch", purpose, "torch", *others)
    if "torch" not in sys.modules:
        import torch  # noqa: F401

        _hold_torch()
