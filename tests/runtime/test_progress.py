import logging
from types import SimpleNamespace

from scenecap.runtime import progress


def test_the_time_left_forgets_items_that_were_cached(monkeypatch, caplog):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with caplog.at_level(logging.INFO, progress.log.name):
        for item in progress.progress(range(1000), 1000, "Photos"):
            clock.now += 10 * (item >= 900)
    # 92 photos are left, at 10 s each.
    assert caplog.messages[1] == "Photos: 908 of 1000, 0:15:20 left"
