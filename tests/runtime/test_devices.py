import pytest
import torch

from scenecap import ModelError
from scenecap.runtime import devices
from scenecap.runtime.devices import find_device


@pytest.fixture
def gpu(monkeypatch):
    """A GPU that PyTorch lists and can allocate on. Its kernels run if the test says so."""
    ones, product = torch.ones, torch.Tensor.__matmul__

    def plug_in(works):
        def no_kernel(*_):
            raise RuntimeError("CUDA error: no kernel image is available\nSearch for ...")

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch, "ones", lambda *size, device: ones(*size))
        monkeypatch.setattr(torch.Tensor, "__matmul__", product if works else no_kernel)

    find_device.cache_clear()
    yield plug_in
    find_device.cache_clear()


def test_auto_takes_a_gpu_that_works(gpu):
    gpu(works=True)
    assert find_device("auto") == "cuda"


def test_auto_passes_over_a_gpu_that_pytorch_cannot_run_and_says_so_once(gpu, caplog):
    gpu(works=False)
    assert find_device("auto") == find_device("auto") == "cpu"
    (notice,) = caplog.messages
    assert "no kernel image" in notice
    with pytest.raises(ModelError, match="no kernel image"):
        find_device("cuda")


@pytest.mark.parametrize("present", [True, False])
def test_without_torch_a_gpu_is_mentioned_once(monkeypatch, caplog, tmp_path, present):
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path))
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    monkeypatch.setattr(devices, "_has_nvidia_gpu", lambda: present)
    assert [find_device.__wrapped__("auto") for _ in range(2)] == ["cpu", "cpu"]
    assert ["scenecap[torch]" in notice for notice in caplog.messages] == [True] * present


@pytest.mark.parametrize("name", ["gpu", "meta", "cuda:99", ""])
def test_a_device_that_cannot_compute_is_refused(name):
    with pytest.raises(ModelError, match="try cpu"):
        find_device(name)
