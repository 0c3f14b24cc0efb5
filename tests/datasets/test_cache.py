"""No entry is used for another photo or detector, or after it has been damaged."""

import copy
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.datasets.store import TensorStore, photo_key
from scenecap.errors import DataError
from scenecap.models.loading import SHIPPED
from scenecap.vision.heads import GraphHeads

TENSORS = {
    "boxes": np.arange(12, dtype=np.float32).reshape(3, 4),
    "none": np.zeros((0, 2), np.int64),
    "x": np.ones(2, np.float16),
}


@pytest.fixture
def store(tmp_path):
    store = TensorStore(tmp_path)
    store.put("abc", TENSORS)
    return store


@pytest.fixture(scope="module")
def heads():
    return GraphHeads.load(SHIPPED)


def same(entry):
    return entry.keys() == TENSORS.keys() and all(
        entry[name].dtype == tensor.dtype and np.array_equal(entry[name], tensor)
        for name, tensor in TENSORS.items()
    )


def test_keys_are_those_of_existing_caches():
    assert photo_key(b"abc") == "ba7816bf8f01cfea414140de5dae2223"


def test_no_flipped_bit_or_cut_changes_what_is_read(store, caplog):
    (path,) = store.folder.rglob("*.safetensors")
    whole = path.read_bytes()
    assert same(store.get("abc"))
    for position, byte in enumerate(whole):
        path.write_bytes(whole[:position] + bytes([byte ^ 1]) + whole[position + 1 :])
        assert (entry := store.get("abc")) is None or same(entry)
        path.write_bytes(whole[:position])
        assert store.get("abc") is None
    assert f"{path}: a damaged cache entry" in caplog.text


def test_an_entry_under_another_photos_key_is_not_used(store):
    (path,) = store.folder.rglob("*.safetensors")
    shutil.copy(path, path.with_stem("abd"))
    assert store.get("abd") is None


def test_an_older_entry_is_read_and_a_newer_one_refused(store):
    (path,) = store.folder.rglob("*.safetensors")
    save_file(TENSORS, path, {"format_version": "1"})
    assert same(store.get("abc"))
    save_file(TENSORS, path, {"format_version": "2"})
    with pytest.raises(DataError, match=r"abc\.safetensors: format 2.*newer"):
        store.get("abc")


def test_another_detector_setting_never_meets_an_entry(heads, coffee, tmp_path):
    cache = FeatureCache(heads, home=tmp_path)
    key = cache.add(coffee.read_bytes(), "coffee")
    assert len(FeatureCache(GraphHeads.load(SHIPPED), home=tmp_path).graph(key).objects)
    resized, retrained = copy.deepcopy(heads), copy.deepcopy(heads)
    resized.side += 32
    retrained.objects.favour([0])
    for other, device in ((heads, "cuda"), (resized, "cpu"), (retrained, "cpu")):
        with pytest.raises(DataError, match="gone"):
            FeatureCache(other, device, tmp_path).graph(key)


def test_a_changed_photo_or_entry_is_computed_again(heads, astronaut, coffee, tmp_path):
    cache = FeatureCache(heads, home=tmp_path)
    scene = Scene("1", "1.jpg", (), path=tmp_path / "1.jpg")
    size = max(photo.stat().st_size for photo in (astronaut, coffee))

    def boxes_of(photo):
        """Neither the file's size nor its time gives the change away."""
        scene.path.write_bytes(photo.read_bytes().ljust(size, b"\0"))
        os.utime(scene.path, (0, 0))
        ((_, key),) = cache.fill([scene])
        return cache.graph(key).objects.boxes, key

    (first, key), (second, _) = boxes_of(astronaut), boxes_of(coffee)
    assert not np.array_equal(first, second)

    (entry,) = cache.folder.rglob(f"{key}.*")
    entry.write_bytes(entry.read_bytes().replace(first.tobytes(), second.tobytes()))
    with pytest.raises(DataError, match="damaged"):
        cache.graph(key)
    assert np.array_equal(boxes_of(astronaut)[0], first)
    moved = replace(scene, path=scene.path.rename(tmp_path / "moved.jpg"))
    assert cache.fill([moved]) == [(moved, key)]
    moved.path.write_text("no photo")
    assert cache.fill([moved]) == []
