"""How many threads the models compute with."""

import os
import re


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


def limit_threads(asked: int | None = None) -> int:
    """Hold PyTorch and NumPy to `thread_count(asked)`, in the whole process, and return it.

    Unless a number is asked for, a library that already has fewer threads keeps them.
    """
    import torch
    from threadpoolctl import ThreadpoolController

    count = thread_count(asked)
    if asked or torch.get_num_threads() > count:
        torch.set_num_threads(count)
    for blas in ThreadpoolController().select(user_api="blas").lib_controllers:
        if asked or blas.num_threads > count:
            blas.set_num_threads(count)
    return count
