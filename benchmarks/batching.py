"""Where a photo's time goes, and the most that stepping several photos as one batch could save.

Each photo's real decoding steps are run again with their tokens repeated, as if so many photos
were at the same step. That flatters a batch: the copies share one cache, and none has to wait.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenecap import Captioner
from scenecap.vlm.smolvlm.tree import Growth, Prediction

_SHORT = 32
"""The most tokens of a decoding step. A longer pass is bound by arithmetic, and gains little."""
_BATCHES = (2, 4)


def _repeated(growth: Growth, times: int) -> Growth:
    count, room = len(growth.tokens), growth.past.shape[2]
    fields = ("tokens", "positions", "lora_scales", "targets")
    return replace(
        growth,
        **{name: np.concatenate([getattr(growth, name)] * times) for name in fields},
        mask=np.zeros((times * count, room + times * count), np.float32),
        rows=np.concatenate([growth.rows + count * copy for copy in range(times)]),
    )


def batching(photos: Sequence[Path]) -> dict[str, object]:
    """Means a photo, in CPU seconds of one thread, as each has in a folder run on two cores."""
    captioner = Captioner.from_pretrained(device="cpu", threads=1)
    captioner.caption(photos[0])
    model, steps, total = captioner.family.language_model, list[Growth](), Counter[str]()

    def timed(name: str, job: Callable, *arguments: object):
        started = time.process_time()
        result = job(*arguments)
        total[name] += time.process_time() - started
        return result

    def recorded(growth: Growth) -> Prediction:
        kind = "long passes" if len(growth.tokens) > _SHORT else "steps"
        steps.extend([growth] * (kind == "steps"))
        total.update({f"number of {kind}": 1, f"tokens in {kind}": len(growth.tokens)})
        return timed(kind, model, growth)

    captioner.family.language_model = recorded
    for path in photos[1:]:
        steps.clear()
        timed("after the encoders", captioner.caption, timed("encoders", captioner.see, path))
        for growth in steps:
            for size in (1, *_BATCHES):
                timed(f"steps of {size} at once", model, _repeated(growth, size))
    whole = total["encoders"] + total["after the encoders"]
    saved = {
        f"{size} photos": (total["steps of 1 at once"] - total[f"steps of {size} at once"] / size)
        / whole
        for size in _BATCHES
    }
    means = {name: value / len(photos[1:]) for name, value in total.items()}
    return {"a photo": means, "share saved by a batch of": saved}
