import io
import os
import subprocess
import sys

import pytest
import torch
from joblib.externals.loky.backend import context
from threadpoolctl import threadpool_info, threadpool_limits

from scenecap.runtime.threads import limit_threads, thread_count


@pytest.mark.parametrize(
    ("asked", "setting", "affinity", "quota", "expected"),
    [
        (None, "", 6, "max", 6),
        (None, "", 64, "150000", 2),
        (None, "3", 64, "max", 3),
        (None, "3,1", 64, "max", 3),
        (None, "32", 64, "400000", 4),
        (None, "0", 6, "max", 6),
        (None, "many", 6, "max", 6),
        (5, "1", 64, "max", 5),
        (10**6, "", 6, "max", 6),
    ],
)
def test_the_count_keeps_to_every_limit(monkeypatch, asked, setting, affinity, quota, expected):
    exists = os.path.exists
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(affinity), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda p: str(p).endswith("cpu.max") or exists(p))
    monkeypatch.setattr(context, "open", lambda _: io.StringIO(f"{quota} 100000"), raising=False)
    assert thread_count(asked) == expected


@pytest.mark.parametrize("asked", [0, -1, 1.5])
def test_a_count_that_cannot_be_is_refused(asked):
    with pytest.raises(ValueError, match="threads"):
        thread_count(asked)


def test_pytorch_and_numpy_are_held_to_the_count(request):
    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    torch.set_num_threads(2)
    with threadpool_limits(2, "blas"):
        assert limit_threads(1) == torch.get_num_threads() == 1
        assert all(p["num_threads"] == 1 for p in threadpool_info() if p["user_api"] == "blas")


def test_the_count_holds_for_a_pytorch_that_is_imported_later():
    code = (
        "import sys; from scenecap.runtime.threads import *; limit_threads(1);"
        "print('torch' in sys.modules, current_threads()); import_torch('this');"
        "print(sys.modules['torch'].get_num_threads())"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    said = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert said.split() == ["False", "1", "1"]
