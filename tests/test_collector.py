"""The garbage collector's pause."""

import gc
from concurrent.futures import ThreadPoolExecutor

from nmt import collector


def test_only_the_main_thread_pauses_it():
    is_on = collector.paused()(gc.isenabled)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(is_on).result()
    assert not is_on()
    assert gc.isenabled()


def test_it_stays_off_for_a_program_that_turned_it_off():
    gc.disable()
    try:
        with collector.paused():
            pass
        assert not gc.isenabled()
    finally:
        gc.enable()
