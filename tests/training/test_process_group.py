import json
import os
import socket
import subprocess
import sys

import pytest

PLANE = """
import sys, torch
from pathlib import Path
from scenecap.training import loop
from scenecap.training.config import TrainConfig
from scenecap.training.process_group import ProcessGroup, find_process_group

class Plane(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.zeros(2))

    def forward(self, batch, rng, epoch):
        step, x = loop.Step(), torch.tensor(batch).float()
        step.add("error", (self.weights[0] * x + self.weights[1] - x**2).square().mean(), 1)
        return step

# Seven items in threes: the shares are uneven, and the last leaves one process idle.
config = TrainConfig(epochs=3, batch=3, learning_rate=0.3, schedule="one-cycle", clip_norm=50)
group, out, alone, joined = find_process_group("cpu"), Path(sys.argv[1]), Plane(), Plane()
assert type(group) is not ProcessGroup
assert group.size == int(sys.argv[2])
expected = loop.fit(alone, range(7), config, out / f"alone{group.rank}", group=ProcessGroup())
found = loop.fit(joined, range(7), config, out / "joined", group=group)
assert alone.weights.abs().min() > 0.1
torch.testing.assert_close(joined.weights, alone.weights)
torch.testing.assert_close(found.history, expected.history, rtol=1e-5, atol=0)

# Only the main process validates, and all have to stop with it.
config = TrainConfig(epochs=9, batch=3, schedule="plateau")
validate = lambda history, trace: history[-1].update(val_cider=min(len(history), 2))
assert len(loop.fit(Plane(), range(7), config, out / "stopped", validate, group).history) == 5
"""


def two_processes(*arguments, **variables):
    """What `torchrun --nproc-per-node 2` does, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "OMP_NUM_THREADS": "1"}
    variables |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    variables["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    processes = [
        subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | variables | {"RANK": rank, "LOCAL_RANK": rank},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        notices = [process.communicate(timeout=600)[1] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0], notices
    return notices


def test_two_processes_take_the_steps_that_one_does(tmp_path):
    two_processes("-c", PLANE, tmp_path, 2)
    assert (tmp_path / "joined").exists()


def test_a_launcher_may_start_one_process(tmp_path):
    launched = os.environ | {"ACCELERATE_MIXED_PRECISION": "no"}
    subprocess.run([sys.executable, "-c", PLANE, tmp_path, "1"], env=launched, check=True)
    assert (tmp_path / "joined").exists()


def test_two_processes_in_mixed_precision_learn_as_one_does(invoke, tiny_data, tmp_path):
    model = "[model]\nnode_size = 32\ndropout = 0"
    training = "[training]\nbatch = 2\nepochs = 8\nlearning_rate = 0.02\nself_critical_epochs = 1"
    (tmp_path / "small.toml").write_text(f'extends = "fast"\n{model}\n{training}')
    arguments = ["train", tiny_data, "--preset", tmp_path / "small.toml", "--device=cpu", "--out"]
    assert invoke(*arguments, tmp_path / "one").exit_code == 0
    leader, other = two_processes(
        "-m", "scenecap", *arguments, tmp_path / "two", ACCELERATE_MIXED_PRECISION="bf16"
    )
    assert "val_cider" in leader
    assert "val_cider" not in other
    one, two = (
        [e.get("words") for e in json.loads((tmp_path / n / "training.json").read_text())["epochs"]]
        for n in ("one", "two")
    )
    assert one[7] < one[0] / 4
    # Each process draws its own dropout, so the runs agree only roughly.
    assert two[:8] == pytest.approx(one[:8], abs=0.3)
