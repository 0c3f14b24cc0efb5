import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scenecap.runtime.together import Batched, ahead


def test_results_keep_their_order_though_the_first_ends_last():
    third = threading.Event()

    def work(number):
        if number == 2:
            third.set()
        return third.wait(60) and number**2

    assert [(n, done.result()) for n, done in ahead(work, range(9), 3)] == [
        (n, n**2) for n in range(9)
    ]


@pytest.mark.parametrize("fails", [False, True])
def test_calls_that_wait_form_one_batch_and_each_gets_its_own_outcome(fails):
    batches, begun = [], threading.Event()

    def work(items):
        batches.append(sorted(items))
        if items == [0]:
            begun.set()
            while len(batched._waiting) < 3:
                time.sleep(0.01)
        elif fails:
            raise MemoryError
        return [-item for item in items]

    batched = Batched(work)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(batched, 0)
        begun.wait(60)
        others = [pool.submit(batched, item) for item in (1, 2, 3)]
    assert (first.result(), batches) == (0, [[0], [1, 2, 3]])
    outcomes = [type(other.exception()) if fails else other.result() for other in others]
    assert outcomes == ([MemoryError] * 3 if fails else [-1, -2, -3])
